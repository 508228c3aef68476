"""Registering data sets with Detectron2, and getting them back by name."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog, MetadataCatalog

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.video import Video, to_records, videos_of


def register_videos(name: str, load: Callable[[], list[Video]], **metadata: Any) -> None:
    """Registers a data set. Nothing is read until it is used.

    Args:
        metadata: For `MetadataCatalog`. This project reads three optional keys:
            `protocols`, the ways to score it, the default first, or a function that names them;
            `submission_root`, the top folder in the zip that its server expects;
            `always_has_target`, for a set whose annotations do not show it.
    """
    if name in DatasetCatalog:
        raise InputError(f"there is already a data set called {name!r}. Choose another name.")
    DatasetCatalog.register(name, lambda: to_records(load()))
    defaults = {"thing_classes": ["object"], "evaluator_type": "referring"}
    MetadataCatalog.get(name).set(**defaults | metadata)


def register_mevis_folder(name: str, folder: str | Path) -> None:
    """Registers a folder in the layout of one MeViS split. It may replace another such folder."""
    folder = Path(folder).expanduser().absolute()
    if name in DatasetCatalog and MetadataCatalog.get(name).get("own_folder"):
        DatasetCatalog.remove(name)
        MetadataCatalog.remove(name)
    register_videos(name, partial(load_mevis, folder), own_folder=str(folder))


def register_config_datasets(cfg: CfgNode) -> None:
    """Registers the folders in DATASETS.FOLDERS."""
    for name, folder in cfg.DATASETS.FOLDERS.items():
        register_mevis_folder(str(name), str(folder))


def name_or_folder(dataset: str) -> str:
    """The name of a data set given on the command line, where a folder's path also serves."""
    folder = Path(dataset).expanduser()
    if dataset not in DatasetCatalog and (folder.is_dir() or len(folder.parts) > 1):
        register_mevis_folder(dataset, folder)
    return dataset


def load_records(name: str) -> list[dict[str, Any]]:
    """The mapper's records, one for each sentence."""
    if name not in DatasetCatalog:
        ours = [
            known
            for known in sorted(DatasetCatalog.list())
            if MetadataCatalog.get(known).get("evaluator_type") == "referring"
        ]
        raise InputError(
            f"there is no data set called {name!r}. Known: {', '.join(ours)}. "
            "DATASETS.FOLDERS adds your own, and so may a --plugin."
        )
    try:
        records = DatasetCatalog.get(name)
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
    if not records or not {"file_names", "sentence"} <= records[0].keys():
        raise InputError(f"the data set {name!r} holds no videos with sentences.")
    return records


def load_videos(name: str) -> list[Video]:
    return videos_of(load_records(name))


def always_has_target(name: str, videos: Iterable[Video]) -> bool:
    """Whether every sentence names something: by the annotations, else by the benchmark."""
    targets = [sentence.object_ids for video in videos for sentence in video.sentences]
    if () in targets:
        return False
    return None not in targets or bool(MetadataCatalog.get(name).get("always_has_target"))
