"""Ref-YouTube-VOS."""

from pathlib import Path

from mevis_ext.common.checks import expect
from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.annotation_files import (
    Problems,
    as_ids,
    as_number,
    benchmark_folder,
    describe_layout,
    first_existing,
    read_json,
)
from mevis_ext.data.datasets.benchmarks.expressions import ListedVideo, read_expressions
from mevis_ext.data.datasets.frame_files import frame_paths, images_in
from mevis_ext.data.datasets.mask_images import PaletteMasks, as_label
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject

_VALIDATION_VIDEOS, _TEST_VIDEOS = 202, 305


def load_ref_youtube_vos(split: str) -> list[Video]:
    folder = benchmark_folder("ref-youtube-vos", "ref_youtube_vos", "refer-youtube-vos")
    layout = describe_layout(
        folder,
        f"meta_expressions/{split}/meta_expressions.json",
        f"{split}/JPEGImages/<video>/<frame>.jpg",
        "train/Annotations/<video>/<frame>.png",
    )
    path = first_existing([_expressions_file(folder, split)], layout)
    problems = Problems()
    listed = read_expressions(path, folder / split / "JPEGImages", problems)
    if split == "valid":
        listed = _without_test_videos(listed, path, _expressions_file(folder, "test"))
    masks = folder / split / "Annotations"
    if split == "train":
        first_existing([masks], layout)
    elif not all(_is_annotated(video, masks) for video in listed):
        return problems.unless_any([_without_truth(video) for video in listed])
    return problems.unless_any([_with_truth(video, masks, problems) for video in listed])


def _expressions_file(folder: Path, split: str) -> Path:
    return folder / "meta_expressions" / split / "meta_expressions.json"


def _without_test_videos(
    listed: list[ListedVideo], path: Path, test_file: Path
) -> list[ListedVideo]:
    """The validation file lists the test videos too, and the server does not score them."""
    if test_file.exists():
        test_videos = expect(read_json(test_file).get("videos"), dict, f'{test_file}: "videos"')
        return [video for video in listed if video.name not in test_videos]
    if len(listed) != _VALIDATION_VIDEOS + _TEST_VIDEOS:
        return listed
    on_disk = [video for video in listed if Path(video.file_names[0]).parent.is_dir()]
    if len(on_disk) != _VALIDATION_VIDEOS:
        raise InputError(
            f"{path} lists the {_TEST_VIDEOS} test videos among the {_VALIDATION_VIDEOS} of the "
            f"validation set. Telling them apart needs {test_file}, which does not exist."
        )
    return on_disk


def _is_annotated(video: ListedVideo, masks: Path) -> bool:
    """Outside `train`, the release has masks only for the frames in which objects enter."""
    has_ids = all("obj_id" in each.entry for each in video.expressions)
    return has_ids and set(video.frame_names) <= images_in(masks / video.name, [".png"]).keys()


def _without_truth(video: ListedVideo) -> Video:
    return video.annotated([], [Sentence(each.id, each.text, None) for each in video.expressions])


def _with_truth(video: ListedVideo, masks: Path, problems: Problems) -> Video:
    sentences = []
    for each in video.expressions:
        with problems.at(each.place):
            stated = as_ids(each.entry.get("obj_id"), '"obj_id"')
            labels = {as_label(as_number(label, '"obj_id"')) for label in stated}
            sentences.append(Sentence(each.id, each.text, tuple(sorted(labels))))
    files = frame_paths(masks / video.name, video.frame_names, [".png"])
    named = {label for sentence in sentences for label in sentence.object_ids or ()}
    return video.annotated([VideoObject(i, PaletteMasks(files, i)) for i in named], sentences)
