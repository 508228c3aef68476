"""The describer learns the generated scenes, and the pictures of all three sources reach it."""

import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from PIL import Image

from benchmarks.figures import Figure, cpu_seconds
from mevis_ext.cli import main
from mevis_ext.common.files import write_json
from mevis_ext.config import load_config
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.scenes.shapes import COLORS, DIRECTIONS, SHAPES
from mevis_ext.data.datasets.video import Video
from mevis_ext.data.frames import read_frame
from mevis_ext.describer.data.batch import Batch
from mevis_ext.describer.data.sources import load_source
from mevis_ext.modeling.build import build_model, load_model
from mevis_ext.structures import rle

_QUICKSTART = "describer/quickstart"
# An object that has no one direction must be said to stand still, or to turn back.
_MOTIONS = {way: rf"\b{way}(wards)?\b" for way in DIRECTIONS} | {
    "still": "standing still|stays in place|does not move",
    "turn": "turning back|turns around|comes back",
}
_LEAST_CHANGE = 1.1


def facts(sentence: str) -> set[str]:
    """Every colour, shape and motion that a sentence names, however it is worded."""
    looks = {*COLORS, *SHAPES} & set(sentence.split())
    return looks | {motion for motion, wording in _MOTIONS.items() if re.search(wording, sentence)}


def write_pictures(folder: Path, train: Iterable[Video], val: Iterable[Video]) -> list[Any]:
    """Cuts each described object from its first frame, and captions it with colour and shape.

    Returns:
        The overrides that make `captions_*` and `sbu_*` read these pictures.
    """
    (folder / "images").mkdir(parents=True)
    regions = []
    for split, videos in (("train", train), ("val", val)):
        records = []
        for file_name, caption in _cut_out_objects(videos, folder / "images"):
            turns = [{"from": "human", "value": "<image>"}, {"from": "gpt", "value": caption}]
            records.append({"image": file_name, "conversations": turns})
            regions.append({"image": file_name, "caption": caption})
        write_json(folder / f"{split}.json", records)
    write_json(folder / "sbu.json", regions)
    return [
        *("DATASETS.CAPTIONS_DIR", folder, "DATASETS.SBU.BASE_DIR", folder),
        *("DATASETS.SBU.HOLD_OUT_EVERY", 4, "INPUT.MAX_TILES", 1, "INPUT.TILE_MARGIN", 0),
    ]


def _cut_out_objects(videos: Iterable[Video], folder: Path) -> Iterable[tuple[str, str]]:
    for video in videos:
        frame = Image.fromarray(read_frame(video.file_names[0]))
        for sentence in video.sentences:
            mask = video.targets(sentence)[0].masks[0]
            if mask is not None:
                file_name = f"{video.name}-{sentence.id}.png"
                frame.crop(rle.bounding_box(rle.to_rle(mask, (frame.height, frame.width)))).save(
                    folder / file_name
                )
                yield file_name, " ".join(sentence.text.split()[:3])


@torch.no_grad()
def held_out_loss(cfg: CfgNode, model: Any, swap: bool = False) -> float:
    """Args: swap: Give each sample the crops of the one half the set away, and keep its text."""
    source = load_source(cfg, cfg.DATASETS.TEST[0], model.tokenizer)
    samples = [source[index] for index in range(len(source))]
    if swap:
        others = samples[len(samples) // 2 :] + samples[: len(samples) // 2]
        samples = [replace(a, crops=b.crops) for a, b in zip(samples, others, strict=True)]
    return model.token_losses(Batch.of(samples)).mean().item()


def _train(output: Path, overrides: Sequence[Any]) -> float:
    options = [str(part) for part in (*overrides, "OUTPUT_DIR", output)]
    return cpu_seconds(lambda: main(["train", "--config-file", _QUICKSTART, *options]))


def _loss_figures(name: str, output: Path, overrides: Sequence[Any]) -> list[Figure]:
    torch.manual_seed(0)
    cfg = load_config(_QUICKSTART, overrides)
    before = held_out_loss(cfg, build_model(cfg))
    trained = load_model(output / "model_final.pth")
    after, swapped = held_out_loss(*trained), held_out_loss(*trained, swap=True)
    return [
        Figure(
            f"describer, {name}: held-out loss, untrained over trained",
            before / after,
            _LEAST_CHANGE,
            detail=f"{before:.3f} to {after:.3f}",
        ),
        Figure(
            f"describer, {name}: held-out loss, swapped images over own",
            swapped / after,
            _LEAST_CHANGE,
            detail=f"{after:.3f} to {swapped:.3f}",
        ),
    ]


def _quickstart_figures(output: Path) -> list[Figure]:
    seconds = _train(output, [])
    results = output / "inference" / "scenes_described_val" / "results.json"
    sentences = json.loads(results.read_text())["sentences"]
    right = sum(facts(each["sentence"]) == facts(each["references"][0]) for each in sentences)
    return [
        Figure(
            "describer quickstart: colour, shape and direction all right",
            100 * right / len(sentences),
            80,
            "%",
            detail=f"{right} of {len(sentences)} unseen objects",
        ),
        Figure("describer quickstart: CPU time", seconds / 60, 40, "core-min", at_most=True),
        *_loss_figures("objects", output, []),
    ]


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        figures = _quickstart_figures(folder / "objects")
        train, val = load_videos("scenes_described_train"), load_videos("scenes_described_val")
        pictures = write_pictures(folder / "pictures", train[:150], val[:30])
        for name in ("captions", "sbu"):
            overrides = [
                *pictures,
                *("DATASETS.TRAIN", [f"{name}_train"], "DATASETS.TEST", [f"{name}_val"]),
                *("SOLVER.MAX_ITER", 250),
            ]
            _train(folder / name, overrides)
            figures += _loss_figures(name, folder / name, overrides)
    return figures
