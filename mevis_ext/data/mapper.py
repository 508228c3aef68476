"""The MeViS data set mapper: one (video, sentence) record to a training clip or a test input."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.data import MetadataCatalog
from detectron2.data import transforms as T
from detectron2.utils.registry import Registry

from mevis_ext.common.errors import FrameError, InputError
from mevis_ext.common.options import check_choice
from mevis_ext.data.datasets.video import VideoObject, annotated_objects, video_of
from mevis_ext.data.instances import clip_instances
from mevis_ext.data.sampling import sample_frames
from mevis_ext.data.scene import build_scene, choose_sentences
from mevis_ext.data.transforms.augmentation import build_augmentation
from mevis_ext.data.transforms.clip_reader import (
    ClipReader,
    DecodedFrames,
    PlannedFrames,
    naming_frame,
)
from mevis_ext.data.transforms.plan import Plan, draw_plan
from mevis_ext.data.transforms.view import Viewport
from mevis_ext.language.mirror import mirror_sentence
from mevis_ext.language.tokens import TOKENIZER, Tokenized, load_tokenizer, token_batch
from mevis_ext.structures import rle

DATASET_MAPPER_REGISTRY = Registry("DATASET_MAPPER")

# Draws of the geometry before a target that none of them shows gets the whole frame instead.
_MAX_DRAWS = 100


@DATASET_MAPPER_REGISTRY.register()
class MeViSDatasetMapper:
    """Chooses frames and geometry first, then decodes and resamples each frame once.

    docs/mapper.md lists the keys that go in and come out.
    """

    @configurable
    def __init__(
        self,
        is_train: bool,
        is_tgt: bool,
        *,
        augmentations: Sequence[T.Augmentation | T.Transform],
        image_format: str,
        use_instance_mask: bool = False,
        sampling_frame_num: int = 2,
        sampling_frame_range: int = 5,
        sampling_frame_shuffle: bool = False,
        num_classes: int = 40,
        src_dataset_name: str = "",
        tgt_dataset_name: str = "",
        sampling_frame_spread: bool = False,
        sentences_per_clip: int = 8,
        lazy_images: bool = False,
    ) -> None:
        """
        Args:
            is_tgt: False for records of `src_dataset_name`, whose classes are then mapped by
                name to those of `tgt_dataset_name`.
            use_instance_mask, num_classes: Kept for the published code. Masks are always made.
            sampling_frame_spread: Spread the frames over the whole video, whatever the range.
            sentences_per_clip: The most sentences in a clip's `scene`.
            lazy_images: At test time, give `image` as a sequence that decodes when indexed.
        """
        if sampling_frame_num < 1 or sampling_frame_range < 0 or sentences_per_clip < 1:
            raise InputError(
                "INPUT.SAMPLING_FRAME_NUM and SENTENCES_PER_CLIP must be at least 1, and "
                "SAMPLING_FRAME_RANGE at least 0."
            )
        self.is_train, self.is_tgt = is_train, is_tgt
        self.augmentations = list(augmentations)
        self.image_format = check_choice("INPUT.FORMAT", image_format, ("RGB", "BGR"))
        self.use_instance_mask = use_instance_mask
        self.sampling_frame_num = sampling_frame_num
        self.sampling_frame_range = sampling_frame_range
        self.sampling_frame_shuffle = sampling_frame_shuffle
        self.sampling_frame_spread = sampling_frame_spread
        self.num_classes = num_classes
        self.sentences_per_clip = sentences_per_clip
        self.lazy_images = lazy_images
        self._classes = None if is_tgt else _class_map(src_dataset_name, tgt_dataset_name)
        load_tokenizer(TOKENIZER)  # Once, before loader workers fork.

    @classmethod
    def from_config(
        cls, cfg: CfgNode, is_train: bool = True, is_tgt: bool = True
    ) -> dict[str, Any]:
        return {
            "is_train": is_train,
            "is_tgt": is_tgt,
            "augmentations": build_augmentation(cfg, is_train),
            "image_format": cfg.INPUT.FORMAT,
            "use_instance_mask": cfg.MODEL.MASK_ON,
            "sampling_frame_num": cfg.INPUT.SAMPLING_FRAME_NUM,
            "sampling_frame_range": cfg.INPUT.SAMPLING_FRAME_RANGE,
            "sampling_frame_shuffle": cfg.INPUT.SAMPLING_FRAME_SHUFFLE,
            "sampling_frame_spread": cfg.INPUT.SAMPLING_FRAME_SPREAD,
            "sentences_per_clip": cfg.INPUT.SENTENCES_PER_CLIP,
            "num_classes": cfg.MODEL.SEM_SEG_HEAD.NUM_CLASSES,
            "src_dataset_name": cfg.DATASETS.TRAIN[0] if cfg.DATASETS.TRAIN else "",
            "tgt_dataset_name": cfg.DATASETS.TRAIN[-1] if cfg.DATASETS.TRAIN else "",
        }

    def __call__(self, record: dict[str, Any]) -> dict[str, Any]:
        if not record["file_names"]:
            raise InputError(f"video {record.get('video_name')!r} has no frames.")
        mapped = {key: value for key, value in record.items() if key != "annotations"}
        mapped |= self._training_clip(record) if self.is_train else self._test_input(record)
        mapped["lang_tokens"], mapped["lang_mask"] = token_batch([mapped["sentence"]])
        mapped["file_names"] = [record["file_names"][frame] for frame in mapped["frame_idx"]]
        mapped["video_len"] = len(record["file_names"])
        mapped["dataset_name"] = "mevis"
        return mapped

    def _test_input(self, record: dict[str, Any]) -> dict[str, Any]:
        length = len(record["file_names"])
        reader = ClipReader(record["file_names"], 0, self.image_format)
        plan = self._draw_plan(record, reader, 0)
        images = PlannedFrames(reader, plan)
        return {
            "sentence": mirror_sentence(record["sentence"], *plan.flips),
            "frame_idx": list(range(length)),
            "height": reader.size[0],
            "width": reader.size[1],
            "image": images if self.lazy_images else DecodedFrames(images),
            "instances": [],
            "gt_masks_merge": [],
        }

    def _training_clip(self, record: dict[str, Any]) -> dict[str, Any]:
        video, targets = video_of(record), annotated_objects(record)
        annotated = video.annotated_frames or range(len(record["file_names"]))
        reader, reference, plan = self._choose_geometry(record, targets, annotated)
        places = sample_frames(
            len(annotated),
            annotated.index(reference),
            self.sampling_frame_num,
            None if self.sampling_frame_spread else self.sampling_frame_range,
            self.sampling_frame_shuffle,
        )
        frames = [annotated[place] for place in places]
        plans = [plan] * len(frames)
        if video.is_still:  # The first keeps the view in which the target is known to show.
            plans[1:] = [replace(plan, view=plan.view.moved()) for _ in frames[1:]]

        by_id = {each.id: each for each in (*video.objects, *targets)}
        stored = {i: [by_id[i].masks[frame] for frame in frames] for i in sorted(by_id)}
        ids = [i for i, masks in stored.items() if any(mask is not None for mask in masks)]
        masks = np.zeros((len(frames), len(ids), *plan.size), bool)
        for row, object_id in enumerate(ids):
            for step, mask in enumerate(stored[object_id]):
                if mask is not None:
                    reader.paint(mask, frames[step], plans[step], masks[step, row])

        own = [each for each in targets if each.id in ids]
        rows = slice(None) if len(own) == len(ids) else [ids.index(each.id) for each in own]
        classes = [
            [-1 if stored[each.id][step] is None else self._class_of(each) for each in own]
            for step in range(len(frames))
        ]
        own_ids = [each.id for each in own]
        instances, unions = clip_instances(masks[:, rows], own_ids, np.array(classes, np.int64))
        steps = range(len(frames)) if video.is_still else frames
        chosen = choose_sentences(
            record,
            own_ids,
            visible={each for row, each in enumerate(ids) if any(map(np.any, masks[:, row]))},
            flips=plan.flips,
            limit=self.sentences_per_clip,
        )
        scene = build_scene(torch.tensor(steps) / video.fps, ids, masks, chosen)
        scene = replace(scene, views=torch.from_numpy(np.stack([each.affine for each in plans])))
        return {
            "sentence": scene.sentences[0],
            "frame_idx": frames,
            "height": reader.size[0],
            "width": reader.size[1],
            "image": reader.images(frames, plans),
            "instances": instances,
            "gt_masks_merge": unions,
            "scene": scene,
        }

    def _choose_geometry(
        self, record: dict[str, Any], targets: Sequence[VideoObject], annotated: Sequence[int]
    ) -> tuple[ClipReader, int, Plan]:
        """A reference frame, and a plan that keeps the target in view there."""
        file_names = record["file_names"]
        reader = None
        for reference in islice(cycle(_frames_showing(targets, file_names)), _MAX_DRAWS):
            reader = reader or ClipReader(file_names, reference, self.image_format)
            plan = self._draw_plan(record, reader, reference)
            if reader.shows(targets, reference, plan):
                return reader, reference, plan
        if reader is None:
            reference = annotated[np.random.randint(len(annotated))]
            reader = ClipReader(file_names, reference, self.image_format)
            return reader, reference, self._draw_plan(record, reader, reference)
        plan = Plan.of(Viewport.whole(reader.size))
        if not reader.shows(targets, reference, plan):
            raise FrameError(f"the target's polygon in frame {file_names[reference]} is empty.")
        return reader, reference, plan

    def _draw_plan(self, record: dict[str, Any], reader: ClipReader, reference: int) -> Plan:
        return draw_plan(
            self.augmentations,
            reader.size,
            may_flip=lambda *flips: mirror_sentence(record["sentence"], *flips) is not None,
            read_sample=partial(reader.pixels, reference),
        )

    def _class_of(self, target: VideoObject) -> int:
        if self._classes is None:
            return target.category_id
        return self._classes.get(target.category_id, -1)


def with_tokens(sentence: str, mapped: Mapping[str, Any]) -> str:
    """The sentence, carrying a mapper's `lang_tokens` and `lang_mask` to the text encoder."""
    if "lang_tokens" not in mapped:
        return sentence
    return Tokenized.of(sentence, mapped["lang_tokens"], mapped["lang_mask"])


def _frames_showing(targets: Sequence[VideoObject], file_names: Sequence[str]) -> Iterator[int]:
    """In random order, and only as far as is asked: a mask may have to be read from a file."""
    for frame in np.random.permutation(len(file_names) if targets else 0).tolist():
        masks = (mask for each in targets if (mask := each.masks[frame]) is not None)
        with naming_frame(file_names[frame]):
            shown = any(
                rle.area(mask) if isinstance(mask, Mapping) else len(mask) for mask in masks
            )
        if shown:
            yield frame


def _class_map(source: str, target: str) -> dict[int, int]:
    names = []
    for dataset in (source, target):
        classes = MetadataCatalog.get(dataset).get("thing_classes") if dataset else None
        if classes is None:
            raise InputError(
                f"is_tgt=False maps classes by name, but data set {dataset!r} has no "
                "thing_classes in MetadataCatalog."
            )
        names.append([name.lower() for name in classes])
    return {index: names[1].index(name) for index, name in enumerate(names[0]) if name in names[1]}
