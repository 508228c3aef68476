"""Reading all of a data set, to find what training would stumble on days later."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from mevis_ext.common.checks import repeated
from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.annotation_files import BrokenDataset
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.video import Video, VideoObject
from mevis_ext.data.frames import frame_size, read_frame
from mevis_ext.data.video_frames import is_in_video
from mevis_ext.evaluation.parallel import map_on_processes
from mevis_ext.evaluation.protocols.truth import Truth, wide


@dataclass
class Findings:
    """
    Attributes:
        notes: What is odd, but stops neither training nor scoring.
    """

    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_dataset(name: str, workers: int | None = None) -> Findings:
    total = Findings()
    try:
        videos = load_videos(name)
    except BrokenDataset as broken:
        videos, total.problems = list(broken.videos), list(broken.problems)
    checked = map_on_processes(_check_video, videos, workers)
    for found in tqdm(checked, "checking", len(videos), leave=False, unit="video", disable=None):
        total.counts.update(found.counts)
        total.problems += found.problems
        total.notes += found.notes
    # A broken label map is met once for each of its objects.
    total.problems = list(dict.fromkeys(total.problems))
    return total


def _check_video(video: Video) -> Findings:
    found = Findings(Counter(videos=1, frames=len(video.file_names), objects=len(video.objects)))
    found.counts.update(masks=0, sentences=len(video.sentences))
    for sentence in video.sentences:
        ids = sentence.object_ids
        kinds = {0: "no target", 1: "one target"}
        kind = "no public masks" if ids is None else kinds.get(len(ids), "several targets")
        found.counts[f"sentences with {kind}"] += 1
    if (twice := repeated([sentence.id for sentence in video.sentences])) is not None:
        found.problems.append(f"video {video.name!r} has two sentences with the id {twice}.")
    truth = Truth(video, _check_frames(video, found))
    for each in video.objects:
        _check_object(truth, each, found)
    return found


def _check_frames(video: Video, found: Findings) -> tuple[int, int] | None:
    """Returns: The size that most frames have, if any can be read."""
    folder = Path(video.file_names[0]).parent
    if not folder.is_dir():
        found.problems.append(f"video {video.name!r}: its folder of frames, {folder}, is missing.")
        return None
    sizes = {}
    for path in video.file_names:
        try:
            read_frame(path, reduction=8)  # Still reads every byte of it.
            sizes[path] = frame_size(path)
        except InputError as error:
            found.problems.append(str(error))
            if is_in_video(path):  # Its later frames fail alike.
                break
    usual = Counter(sizes.values()).most_common(1)[0][0] if sizes else None
    found.problems += [
        f"frame {path} is {wide(size)}, but the rest of its video is {wide(usual)}."
        for path, size in sizes.items()
        if usual and size != usual
    ]
    return usual


def _check_object(truth: Truth, each: VideoObject, found: Findings) -> None:
    problems, visible = [], 0
    for frame in range(len(truth.video.file_names)):
        try:
            visible += truth.area(each, frame) > 0
        except InputError as error:
            problems.append(str(error))
    found.counts["masks"] += visible
    found.problems += problems
    if visible or problems:
        return
    try:
        truth.check_label(each)
        found.notes.append(f"video {truth.video.name!r}: object {each.id} is in no frame.")
    except InputError as error:
        found.problems.append(str(error))
