"""A Hugging Face `datasets` builder that presents each SBU caption as a region over its image."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import digest_files
from mevis_ext.data.multimodal.extras import multimodal_extra
from mevis_ext.data.multimodal.locations import fetch, inside, is_remote, with_access_key
from mevis_ext.data.multimodal.reading import check_image_name, is_text, read_image, read_records

with multimodal_extra():
    # Not plain `datasets`: a folder of that name, as Detectron2 has, would pass for the library.
    import datasets.config

logger = logging.getLogger(__name__)


class _Annotation(NamedTuple):
    image: str
    caption: str
    url: str


def azcopy_dir(url_dict: Mapping[str, str], download_root: str | None = None) -> dict[str, str]:
    """Maps each value to a local path. An https:// location is copied; a local one must exist.

    Args:
        download_root: Where copies go. By default, among the downloads of `datasets`.
    """
    root = inside(download_root or datasets.config.DOWNLOADED_DATASETS_PATH, "azcopy")
    return {key: fetch(location, root) for key, location in url_dict.items()}


class SBUBuilderConfig(datasets.BuilderConfig):
    def __init__(
        self,
        name: str,
        splits: Sequence[str],
        with_image: bool = True,
        with_mask: bool = False,
        base_dir: str | None = None,
        base_annotations_dir: str | None = None,
        task_type: str = "caption",
        **kwargs: Any,
    ) -> None:
        """
        Args:
            with_image: Give the rows an `image` column.
            with_mask: Must be false: SBU has no masks.
            base_dir: The folder, local or https://, that holds `images/`.
            base_annotations_dir: The one that holds `sbu.json`.
            task_type: The value of the column of that name.
        """
        super().__init__(name, **kwargs)
        self.splits = splits
        self.with_image = with_image
        self.with_mask = with_mask
        self.base_dir = base_dir
        self.base_annotations_dir = base_annotations_dir
        self.task_type = task_type

    @property
    def features(self) -> datasets.Features:
        int32, string = datasets.Value("int32"), datasets.Value("string")
        region = {
            "region_id": datasets.Value("int64"),
            "image_id": int32,
            "phrases": [string],
            **dict.fromkeys(("x", "y", "width", "height"), int32),
        }
        return datasets.Features(
            {
                **({"image": datasets.Image()} if self.with_image else {}),
                **dict.fromkeys(("image_id", "width", "height"), int32),
                **dict.fromkeys(("file_name", "coco_url", "task_type"), string),
                "regions": [region],
            }
        )

    def create_config_id(self, config_kwargs: dict[str, Any], custom_features: Any = None) -> str:
        """The cache key. It follows relative folders, and the content of a local `sbu.json`."""
        identity = dict(config_kwargs)
        with suppress(InputError, OSError):  # Preparation reports these.
            images, annotations = self._locations()
            identity["locations"] = (images, annotations)
            if not is_remote(annotations):
                identity["content"] = digest_files([annotations])
        return super().create_config_id(identity, custom_features)

    def _locations(self) -> tuple[str, str]:
        """Those of the images' folder and of the annotation file."""
        if self.base_dir is None:
            raise InputError("SBU needs a base_dir: the folder that holds images/.")
        if self.base_annotations_dir is None:
            raise InputError("SBU needs a base_annotations_dir: the folder that holds sbu.json.")
        return inside(self.base_dir, "images"), inside(self.base_annotations_dir, "sbu.json")


class SBUPseudoRegionDataset(datasets.GeneratorBasedBuilder):
    """Give it config fields as keywords, then call `download_and_prepare` and `as_dataset`."""

    VERSION = datasets.Version("0.0.0")
    BUILDER_CONFIG_CLASS = SBUBuilderConfig
    BUILDER_CONFIGS = [SBUBuilderConfig(name="pseudo_region", splits=["train"])]  # noqa: RUF012
    DEFAULT_CONFIG_NAME = "pseudo_region"

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=self.config.features)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        if self.config.with_mask:
            raise InputError("SBU has no masks, so with_mask must be false.")
        if list(self.config.splits) != ["train"]:
            raise InputError(f"SBU's only split is 'train', but splits is {self.config.splits!r}.")
        images, annotations = self.config._locations()
        remote = {
            "annotations": with_access_key(annotations, "SBU_ANNOTATIONS_URL_SAS_KEY"),
            "images": with_access_key(images, "SBU_URL_SAS_KEY"),
        }
        local = azcopy_dir(remote, self._cache_downloaded_dir)
        # Read here, since `datasets` hides the errors of `_generate_examples` behind its own.
        work = {"folder": local["images"], "annotations": _read_annotations(local["annotations"])}
        return [datasets.SplitGenerator(datasets.Split.TRAIN, gen_kwargs=work)]

    def _generate_examples(
        self, folder: str, annotations: Sequence[_Annotation]
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        failed = 0
        for index, annotation in enumerate(annotations):
            path = inside(folder, annotation.image)
            try:
                width, height = read_image(path, upright=True).size
            except OSError as error:
                failed += 1
                logger.log(logging.WARNING if failed <= 10 else logging.DEBUG, "Skipped: %s", error)
                continue
            shared = {"image_id": index, "width": width, "height": height}
            region = {"region_id": index, "phrases": [annotation.caption], "x": 0, "y": 0}
            row = {
                **({"image": path} if self.config.with_image else {}),
                **shared,
                "file_name": annotation.image,
                "coco_url": annotation.url,
                "task_type": self.config.task_type,
                "regions": [region | shared],
            }
            yield index, row
        total = len(annotations)
        level = logging.WARNING if failed else logging.INFO
        logger.log(
            level, "SBU images: %d total, %d loaded, %d failed.", total, total - failed, failed
        )


def _read_annotations(path: str) -> tuple[_Annotation, ...]:
    """A tuple, since `datasets` would split a list into shards and so renumber it."""
    annotations = []
    for index, entry in enumerate(read_records(path)):
        fields: Any = entry if isinstance(entry, dict) else {}
        annotation = _Annotation(
            fields.get("image"), fields.get("caption"), fields.get("url") or ""
        )
        for key, value in annotation._asdict().items():
            if not is_text(value):
                raise InputError(f"{path}, record {index}: its {key!r} is missing or is not text.")
        check_image_name(annotation.image, f"{path}, record {index}")
        annotations.append(annotation)
    return tuple(annotations)
