"""What sharing one video among its sentences gains, with the model of `mevis/r50.yaml`.

The clip is short and small, to suit a CPU. That makes the shared part cheap, and so the gain low.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice, product
from typing import Any

import torch

from benchmarks.figures import Figure, cpu_seconds, one_core, real_data
from mevis_ext.config import load_config
from mevis_ext.data import MeViSDatasetMapper
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.video import Sentence, Video, to_records
from mevis_ext.data.frames import clip_of
from mevis_ext.engine.optimizer import build_optimizer
from mevis_ext.modeling.build import build_model

_FRAMES, _SHORT_SIDE = 3, 224
_OVERRIDES = {
    "MODEL.DEVICE": "cpu",
    "INPUT.MIN_SIZE_TEST": _SHORT_SIDE,
    "INPUT.MIN_SIZE_TRAIN": (_SHORT_SIDE,),
    "INPUT.SAMPLING_FRAME_NUM": _FRAMES,
    "INPUT.CROP.ENABLED": False,
    # The decoders are untrained. This way they still find tracks, and every sentence draws one.
    "MODEL.QUERY_TRACKER.OBJECT_THRESHOLD": 0.0,
    "MODEL.SELECTOR.KEEP_BEST": "always",
}


def measure() -> list[Figure]:
    cfg = load_config("mevis/r50", [part for pair in _OVERRIDES.items() for part in pair])
    video = load_mevis(real_data() / "mevis" / "valid_u")[0]
    model, sentences = build_model(cfg), _new_sentences()
    with one_core():
        return [_inference(cfg, model, video, sentences), _training(cfg, model, video, sentences)]


def _new_sentences() -> Iterator[str]:
    """None comes twice, so that RoBERTa's cache helps neither side."""
    for number in count(2):
        for animal, way in product(("birds", "cats", "horses", "sheep"), ("left", "right")):
            yield f"the {number} {animal} walking slowly to the {way}"


def _inference(cfg: Any, model: Any, video: Video, sentences: Iterator[str]) -> Figure:
    record = to_records([video])[0] | {"file_names": video.file_names[:_FRAMES]}
    clip = clip_of(MeViSDatasetMapper(cfg, is_train=False, lazy_images=True)(record))

    def segment(number: int) -> float:
        batch = list(islice(sentences, number))
        return cpu_seconds(lambda: list(model.segment(clip, batch).frames()))

    segment(1)  # Warms up.
    separately = sum(segment(1) for _ in range(8))
    together = segment(16)
    separately += sum(segment(1) for _ in range(8))
    detail = f"{together:.1f} s against {separately:.1f} s"
    return Figure("Inference, 16 sentences on one video", separately / together, 10, detail=detail)


def _training(cfg: Any, model: Any, video: Video, sentences: Iterator[str]) -> Figure:
    optimizer, mapper = build_optimizer(cfg, model.train()), MeViSDatasetMapper(cfg)

    def step(number: int) -> None:
        named = (video.objects[0].id,)
        fresh = tuple(Sentence(str(i), next(sentences), named) for i in range(number))
        clip = mapper(to_records([replace(video, sentences=fresh)])[0])
        assert len(clip["scene"].sentences) == number
        optimizer.zero_grad()
        torch.stack(list(model([clip]).values())).sum().backward()
        optimizer.step()

    step(1)  # Warms up.
    seconds = {1: 0.0, 8: 0.0}
    for number in (1, 8, 8, 1):
        seconds[number] += cpu_seconds(partial(step, number)) / 2
    detail = f"{seconds[8]:.1f} s a step against {seconds[1]:.1f} s"
    gain = 8 * seconds[1] / seconds[8]
    return Figure("Training, sentences a second at 8 a clip", gain, 6, detail=detail)
