"""Scoring saved predictions, or packing them for a benchmark's server, on all cores."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from detectron2.data import MetadataCatalog
from tqdm import tqdm

from mevis_ext.common.errors import FrameError, InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.data.datasets.annotation_files import list_problems
from mevis_ext.data.datasets.mask_images import encode_png
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation.diagnosis.video_result import VideoResult, VideoScorer
from mevis_ext.evaluation.io.predictions import Predictions
from mevis_ext.evaluation.io.video_predictions import Faults, VideoPredictions
from mevis_ext.evaluation.parallel import map_on_processes
from mevis_ext.evaluation.protocols.frames import is_sample, only_frames
from mevis_ext.evaluation.protocols.merged import matched_masks, with_every_object
from mevis_ext.evaluation.protocols.scoring import map_distinct
from mevis_ext.evaluation.protocols.summary import MERGED, Protocol
from mevis_ext.evaluation.protocols.truth import Truth

_progress = partial(tqdm, leave=False, unit="video", disable=None)


def score_predictions(
    path: str | Path,
    videos: Sequence[Video],
    protocol: Protocol,
    *,
    missing_as_zero: bool = False,
    with_review: bool = False,
    workers: int | None = None,
) -> list[VideoResult]:
    """Raises one `InputError` that lists all that is wrong with the predictions."""
    source = _open(path, videos, protocol)
    work = partial(_score_video, source, protocol, with_review)
    outcomes = list(_progress(map_on_processes(work, videos, workers), "scoring", len(videos)))
    faults = [each for _, each in outcomes if each.has_unreadable or not missing_as_zero]
    if lines := [line for each in faults for line in each.lines()]:
        can_forgive = not any(each.has_unreadable for each in faults)
        hint = "\n--missing-as-zero scores such frames as 0." if can_forgive else ""
        raise InputError(list_problems(lines) + hint)
    return [result for result, _ in outcomes]


def write_submission(
    path: str | Path,
    dataset: str,
    videos: Sequence[Video],
    file: Path,
    workers: int | None = None,
    comment: str = "",
) -> None:
    """Writes the zip only if every video, sentence and frame is there, at its frame's size."""
    top = MetadataCatalog.get(dataset).get("submission_root")
    work = partial(_pack_video, _open(path, videos), f"{top}/" if top else "")
    problems: list[str] = []
    with atomic_path(file) as partial_file:
        with zipfile.ZipFile(partial_file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.comment = comment.encode()
            packed = map_on_processes(work, videos, workers)
            for images, faults in _progress(packed, "packing", len(videos)):
                problems += faults.lines()
                for name, content in [] if problems else images:
                    archive.writestr(name, content)
        if problems:
            raise InputError(f"no submission was written. {list_problems(problems)}")


def _open(
    path: str | Path, videos: Sequence[Video], protocol: Protocol | None = None
) -> Predictions:
    source = Predictions(path, videos)
    if source.are_label_maps and protocol != MERGED:
        raise InputError(
            f"{path} holds label maps of several objects, which only Ref-DAVIS17's "
            f"--protocol {MERGED.name} takes."
        )
    return source


def _score_video(
    source: Predictions, protocol: Protocol, with_review: bool, video: Video
) -> tuple[VideoResult, Faults]:
    video = only_frames(video, protocol.frames_of(video))
    truth = Truth(
        with_every_object(video) if protocol == MERGED else video, _assumed_size(source, video)
    )
    scorer = VideoScorer(truth, with_review, protocol)

    def is_needed(row: int, frame: int) -> bool:
        return not protocol.by_frame or is_sample(video, video.sentences[row], frame)

    predictions = VideoPredictions(source, video, truth.size, is_needed)
    frames = matched_masks(predictions, truth) if protocol == MERGED else predictions.masks()
    scored = [scorer.score(frame, masks) for frame, masks in enumerate(frames)]
    confidences = predictions.frame_confidences() if protocol.by_frame else None
    return scorer.finish(scored, confidences=confidences), predictions.faults


def _assumed_size(source: Predictions, video: Video) -> tuple[int, int] | None:
    """The predictions' own size, for a video that has neither a true mask nor its frames."""
    if any(mask is not None for each in video.objects for mask in each.masks):
        return None
    with suppress(FrameError):
        return Truth(video).size
    predictions = VideoPredictions(source, video, None)
    return next((predictions.size for _ in predictions.masks() if predictions.size), (1, 1))


def _pack_video(
    source: Predictions, top: str, video: Video
) -> tuple[list[tuple[str, bytes]], Faults]:
    predictions = VideoPredictions(source, video, Truth(video).size)
    images = []
    for frame, masks in zip(video.frame_names, predictions.masks(), strict=True):
        images += [
            (f"{top}{video.name}/{sentence.id}/{frame}.png", image)
            for sentence, image in zip(
                video.sentences, map_distinct(encode_png, masks), strict=True
            )
            if image
        ]
    return images, predictions.faults
