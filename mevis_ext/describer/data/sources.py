"""The describer's data sets, by name."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog

from mevis_ext.common.checks import naming
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import cache_folder
from mevis_ext.config.describer import check_describer_config
from mevis_ext.data.datasets.annotation_files import (
    benchmark_folder,
    describe_layout,
    first_existing,
)
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.video import Video
from mevis_ext.data.multimodal.caption_dataset import CONVERSATION_DATA
from mevis_ext.describer.data.batch import Sample, SampleShape
from mevis_ext.describer.data.caption_source import CaptionSource
from mevis_ext.describer.data.object_source import ObjectSource
from mevis_ext.describer.data.region_source import RegionPrompter, RegionSource
from mevis_ext.describer.data.track_prompt import FrameReader, TrackExcerpt, TrackPrompter

_CAPTIONS_PREFIX = "captions_"
_SBU_SPLITS = ("sbu_train", "sbu_val")


class SampleSource(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> Sample: ...


def load_source(cfg: CfgNode, name: str, tokenizer: Any) -> SampleSource:
    """
    Args:
        name: A registered video data set; `sbu_train` or `sbu_val`; `captions_NAME` for a file
            in DATASETS.CAPTIONS_DIR; or a name in `CONVERSATION_DATA`.
    """
    check_describer_config(cfg)
    source: SampleSource
    lacking = "no record"
    if name in _SBU_SPLITS:
        source = _load_regions(cfg, name, tokenizer)
    elif _holds_captions(name):
        source = _load_captions(cfg, name, tokenizer)
    else:
        source = ObjectSource(_load_videos(name), TrackPrompter(cfg, tokenizer))
        lacking = "no sentence that names exactly one annotated object"
    if len(source) == 0:
        raise InputError(f"the data set {name!r} has {lacking}.")
    return source


def object_prompter(
    cfg: CfgNode, tokenizer: Any
) -> Callable[[str, TrackExcerpt, FrameReader], Sample]:
    """Asks about an object in the format of DATASETS.TRAIN.

    A model that has seen only captioned pictures is shown one picture of it.
    """
    names = cfg.DATASETS.TRAIN
    if not names or not all(name in _SBU_SPLITS or _holds_captions(name) for name in names):
        return TrackPrompter(cfg, tokenizer).sample
    ask = (
        RegionPrompter(cfg, tokenizer).sample
        if names[0] in _SBU_SPLITS
        else CaptionSource("", tokenizer, SampleShape.from_config(cfg)).question
    )
    return lambda name, tracklet, read: ask(name, tracklet.cut_outs(read, 1)[0])


def _holds_captions(name: str) -> bool:
    by_prefix = name.startswith(_CAPTIONS_PREFIX) and name not in DatasetCatalog
    return by_prefix or name in CONVERSATION_DATA


def _load_videos(name: str) -> list[Video]:
    try:
        return load_videos(name)
    except InputError as error:
        if name in DatasetCatalog:
            raise
        others = ", ".join([*_SBU_SPLITS, f"{_CAPTIONS_PREFIX}NAME", *CONVERSATION_DATA])
        raise InputError(f"{error} The describer also takes: {others}.") from None


def _load_captions(cfg: CfgNode, name: str, tokenizer: Any) -> CaptionSource:
    shape = SampleShape.from_config(cfg)
    if name in CONVERSATION_DATA:
        return CaptionSource(name, tokenizer, shape)
    folder = Path(cfg.DATASETS.CAPTIONS_DIR or benchmark_folder("captions")).expanduser()
    file_name = f"{name.removeprefix(_CAPTIONS_PREFIX)}.json"
    annotations = _existing(name, folder / file_name, describe_layout(folder, file_name, "images/"))
    # Taken out again, since another config may give the same name another folder.
    CONVERSATION_DATA[name] = {"images": folder / "images", "annotations": annotations}
    try:
        return CaptionSource(name, tokenizer, shape)
    finally:
        del CONVERSATION_DATA[name]


def _load_regions(cfg: CfgNode, name: str, tokenizer: Any) -> RegionSource:
    from mevis_ext.data.multimodal.sbu_regions import SBUPseudoRegionDataset  # Needs the extra.

    sbu, prompter = cfg.DATASETS.SBU, RegionPrompter(cfg, tokenizer)
    folder = sbu.BASE_DIR
    if not folder:
        default = benchmark_folder("sbu")
        folder = str(_existing(name, default, describe_layout(default, "sbu.json", "images/")))
    builder = SBUPseudoRegionDataset(
        cache_dir=str(cache_folder() / "sbu"),
        base_dir=folder,
        base_annotations_dir=sbu.ANNOTATIONS_DIR or folder,
    )
    builder.download_and_prepare()
    if builder.info.splits["train"].num_examples == 0:
        shutil.rmtree(builder.cache_dir, ignore_errors=True)  # Or it would outlast the repair.
        raise InputError(f"{name}: none of the images that sbu.json lists can be read.")
    rows = builder.as_dataset("train")
    is_held_out = rows.data["image_id"].to_numpy() % sbu.HOLD_OUT_EVERY == 0
    chosen = np.flatnonzero(is_held_out == (name == "sbu_val"))
    rows = rows.cast_column("image", replace(rows.features["image"], decode=False))
    return RegionSource(rows.select(chosen, keep_in_memory=True), prompter)


def _existing(name: str, path: Path, layout: str) -> Path:
    with naming(name):
        return first_existing([path], layout)
