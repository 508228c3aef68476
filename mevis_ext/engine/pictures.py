"""A training clip as a picture: its frames, the truth, and what the model makes of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from mevis_ext.common.progress import no_progress
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.renderers.upsample import UpsampleRenderer
from mevis_ext.modeling.selectors.correcting import prior_of
from mevis_ext.modeling.stages import Draft, Reviewer, Selection, Supervision, ask
from mevis_ext.structures import Clip, Tracks
from mevis_ext.visualization.overlay import color_of, draw_legend, draw_masks

_FRAMES = 4
_FRAME_WIDTH = 256
_TEXT_SIZE = 14
_TRUTH, _PREDICTION = color_of(0), color_of(1)


@torch.no_grad()
def training_picture(model: ReferringSegmenter, record: dict[str, Any]) -> np.ndarray:
    """The clip's own sentence over three rows: frames, truth and prediction.

    Neither the track cache nor the model's renderer is used, so that no cache changes.

    Args:
        record: The mapper's output, or with a frozen tracker one that has `supervision`. That
            has no masks, so its rows show the boxes of the right tracks, and of the chosen.

    Returns:
        uint8 RGB [H, W, 3].
    """
    if "supervision" in record:
        supervision = record["supervision"]
        clip, sentence = supervision.clip, supervision.sentences[0]
        frames = _some_frames(clip)
        truth = _boxes(clip, supervision.tracks[supervision.targets[0]], frames)
        predicted = _boxes(clip, _chosen_tracks(model, supervision), frames)
    else:
        scene = record["scene"]
        # In the order of time, each once: the mapper may shuffle frames, and repeat them.
        times, order = np.unique(scene.times.numpy(), return_index=True)
        images = [record["image"][frame] for frame in order]
        clip = Clip(images, times.tolist(), tuple(images[0].shape[1:]), digest=str)
        sentence, frames = scene.sentences[0], _some_frames(clip)
        truth = list(scene.masks[scene.targets[0]].any(0).numpy()[order[frames]])
        tracks = model.tracker.track(clip, scene.sentences, no_progress)
        selection, *_ = ask(model.selector, tracks, scene.sentences, clip, no_progress)
        predicted = _masks(clip, tracks[list(selection.chosen)], frames)
    return _sheet(sentence, list(map(clip.pixels, frames)), truth, predicted)


def _some_frames(clip: Clip) -> list[int]:
    return sorted(set(np.linspace(0, len(clip) - 1, _FRAMES).round().astype(int).tolist()))


def _chosen_tracks(model: ReferringSegmenter, supervision: Supervision) -> Tracks:
    selector, sentences, clip = model.selector, supervision.sentences, supervision.clip
    tracks = supervision.tracks.to(model.device)
    if supervision.priors is None or not isinstance(selector, Reviewer):
        return tracks[list(ask(selector, tracks, sentences, clip, no_progress)[0].chosen)]
    drafts = [
        Draft(tracks[each.isfinite().to(model.device)], text, _selection_of(each[each.isfinite()]))
        for text, each in zip(sentences, supervision.priors, strict=True)
    ]
    return drafts[0].tracks[list(selector.review(drafts, clip, no_progress)[0].chosen)]


def _selection_of(priors: Tensor) -> Selection:
    """The inverse of `prior_of`."""
    lowest = Selection(torch.zeros_like(priors), tuple(torch.nonzero(priors > 0)[:, 0].tolist()))
    low, high = prior_of(lowest), prior_of(replace(lowest, scores=torch.ones_like(priors)))
    return replace(lowest, scores=(priors - low) / (high - low))


def _masks(clip: Clip, tracks: Tracks, frames: Sequence[int]) -> list[np.ndarray]:
    if tracks.masks is None or len(tracks) == 0:
        return _boxes(clip, tracks, frames)
    unions = [masks.any(0).numpy() for masks in UpsampleRenderer().render(clip, tracks)]
    return [unions[frame] for frame in frames]


def _boxes(clip: Clip, tracks: Tracks, frames: Sequence[int]) -> list[np.ndarray]:
    (height, width), tracks = clip.size, tracks.to("cpu")
    unions = np.zeros((len(frames), height, width), bool)
    for frame, union in zip(frames, unions, strict=True):
        boxes = tracks.boxes[tracks.presence[:, frame] > 0, frame].clamp(0, 1)
        for x0, y0, x1, y1 in (boxes * torch.tensor([width, height] * 2)).round().long().tolist():
            union[y0:y1, x0:x1] = True
    return list(unions)


def _sheet(
    sentence: str,
    images: Sequence[np.ndarray],
    truth: Sequence[np.ndarray],
    predicted: Sequence[np.ndarray],
) -> np.ndarray:
    height, width = images[0].shape[:2]
    size = _FRAME_WIDTH, max(1, round(_FRAME_WIDTH * height / width))
    images = [cv2.resize(image, size) for image in images]
    rows = [np.hstack(images)]
    for masks, color in ((truth, _TRUTH), (predicted, _PREDICTION)):
        small = (cv2.resize(mask.astype(np.float32), size) > 0.5 for mask in masks)
        pairs = zip(images, small, strict=True)
        rows.append(np.hstack([draw_masks(image, [mask], [color]) for image, mask in pairs]))
    entries = [(sentence, []), ("truth", [_TRUTH]), ("prediction", [_PREDICTION])]
    legend = draw_legend(entries, rows[0].shape[1], _TEXT_SIZE)
    return np.vstack(
        [np.pad(legend, [(0, 0), (0, rows[0].shape[1] - legend.shape[1]), (0, 0)]), *rows]
    )
