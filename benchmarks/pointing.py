"""A scripted server that boxes the true objects, with noise: what pointing can reach on real clips.

It never accepts a number, and never corrects. So this measures how marks become masks, and says
nothing of any real model.
"""

import base64
import json
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.figures import Figure, real_data
from mevis_ext import Predictor
from mevis_ext.data import build_test_loader
from mevis_ext.data.datasets.catalog import register_mevis_folder
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation.diagnosis.video_result import VideoScorer
from mevis_ext.evaluation.protocols.truth import Truth
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import box_of, iou
from tests.support.scripted_server import MODEL, scripted_server

_NOISE = 0.05  # The standard deviation of each edge, in the box's own sides.
_MARKS = 3
_PROPOSED_IOU = 0.5
_TOKEN_SIDE = 32  # Qwen3-VL makes a token of so many pixels squared.
_LETTERS_A_TOKEN = 4


class Pointer:
    """Answers about one video. It boxes an object where it is largest, in each third of the frames
    that it is shown, and says in which of them it is absent.
    """

    def __init__(self, video: Video) -> None:
        truth, frames = Truth(video), range(len(video.frame_names))
        self.masks = {x.id: [truth.mask([x.id], t) for t in frames] for x in video.objects}
        self._video = video

    def __call__(self, request: dict[str, Any]) -> dict[str, Any]:
        first, *later = request["messages"]
        reply: dict[str, Any] = {"correct": True}
        if not later:
            text = " ".join(part.get("text", "") for part in first["content"])
            sentence = json.JSONDecoder().raw_decode(text.partition("The description is ")[2])[0]
            meant = next(x for x in self._video.sentences if _words(x.text) == _words(sentence))
            pattern = r"Picture (\d+) \((\d+)x(\d+)\), at ([\d.]+) s"
            shown = np.array(re.findall(pattern, text.partition("A tracker has")[0]), float)
            reply = {"objects": [{"marks": self._marks(x, shown)} for x in meant.object_ids or ()]}
        message = {"role": "assistant", "content": json.dumps(reply)}
        return {"choices": [{"message": message}], "usage": {"prompt_tokens": _tokens(request)}}

    def _marks(self, object_id: Any, shown: np.ndarray) -> list[dict[str, Any]]:
        """Args: shown: [P, 4], each picture's number, width, height and time."""
        random = np.random.default_rng(zlib.crc32(f"{self._video.name} {object_id}".encode()))
        masks = [self.masks[object_id][round(time * self._video.fps)] for time in shown[:, 3]]
        areas = np.array([each.sum() for each in masks])
        marks = [{"picture": int(number), "absent": True} for number in shown[areas == 0, 0]]
        for part in filter(len, np.array_split(np.flatnonzero(areas), _MARKS)):
            box = box_of(masks[best := part[areas[part].argmax()]])
            box = (box + random.normal(0, _NOISE, 4) * np.tile(box[2:] - box[:2], 2)).clip(0, 1)
            corners = (box * np.tile(shown[best, 1:3], 2)).round(1).tolist()
            marks.append({"picture": int(shown[best, 0]), "bbox_2d": corners})
        return marks


def measure() -> Iterator[Figure]:
    register_mevis_folder("pointed", real_data() / "ref_davis")
    scores, unproposed, usage = list[float](), dict[Any, float](), Counter[str]()
    with scripted_server() as server:
        predictor = Predictor(vlm=MODEL, vlm_url=server.address)
        for inputs in build_test_loader(predictor.cfg, "pointed"):
            video = inputs[0]["video"]
            server.script, server.requests = (pointer := Pointer(video)), []
            (prediction,) = predictor.model(inputs)
            scorer = VideoScorer(Truth(video), with_review=False)
            frames = [scorer.score(t, x.sentences) for t, x in enumerate(prediction.frames())]
            tracks = predictor.model.track(prediction.clip, [])
            for sentence, each in zip(video.sentences, scorer.finish(frames).scores, strict=True):
                scores.append(100 * (each.j + each.f) / 2)
                for x in sentence.object_ids or ():
                    if not _is_proposed(pointer.masks[x], tracks):
                        unproposed[video.name, x] = scores[-1]
            usage.update(prediction.usage)
            own = np.mean(scores[-len(video.sentences) :])
            print(f"{video.name}: {own:.1f} on {len(video.sentences)} sentences", file=sys.stderr)
    cost = ", ".join(f"{usage[x] / len(scores):.1f} {x}" for x in ("pictures", "prompt_tokens"))
    detail = f"{len(scores)} sentences, {usage['fallbacks']} fell back; for each, {cost}"
    yield Figure("ref_davis, J&F", float(np.mean(scores)), 78, "", detail=detail)
    found = sum(each >= 50 for each in unproposed.values())
    detail = f"of {len(unproposed)}; their mean J&F is {np.mean([*unproposed.values()] or 0):.1f}"
    yield Figure("objects without a track that reach a J&F of 50", found, 1, "", detail=detail)


def _is_proposed(masks: Sequence[np.ndarray], tracks: Tracks) -> bool:
    """Whether some track's box fits it in any one frame."""
    fits = iou(tracks.boxes.numpy(), np.stack(list(map(box_of, masks))))
    return bool(((fits >= _PROPOSED_IOU) & (tracks.presence.numpy() > 0)).any())


def _words(text: str) -> list[str]:
    return text.lower().split()


def _tokens(request: dict[str, Any]) -> int:
    """An estimate."""
    total = 0.0
    for message in request["messages"]:
        content: Any = message["content"]
        parts: Any = [{"text": content}] if isinstance(content, str) else content
        for part in parts:
            if "text" in part:
                total += len(part["text"]) / _LETTERS_A_TOKEN
            else:
                jpeg = base64.b64decode(part["image_url"]["url"].partition(",")[2])
                total += np.prod(np.round(np.array(Image.open(BytesIO(jpeg)).size) / _TOKEN_SIDE))
    return round(total)
