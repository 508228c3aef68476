"""What is dropped on the page, and what is downloaded from it."""

import os
import shutil
import time
import uuid
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from mevis_ext.cli.demo.models import ComputedEvent, SharedModels
from mevis_ext.cli.demo.tab import Job, OpenVideo, Tab
from mevis_ext.common.cancelling import Cancelled, cancelled_by, check_cancelled
from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress
from mevis_ext.data.datasets.annotation_files import safe_name
from mevis_ext.data.video_input import VideoSource, open_video
from mevis_ext.inference.editing.results import masks_of, segmentation_of
from mevis_ext.inference.editing.work import Work
from mevis_ext.inference.exports import SavedResult, export
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.structures import mask_json

_VIDEO_FOLDER = "video"  # In a saved result.
_RESULT_SUFFIXES = (".zip", ".json")
_RESULT_TIMES_LIMIT = 10  # A result may be so many times the largest video, as it holds more.
_FILES_KEPT = 3


@dataclass(frozen=True)
class DownloadKind:
    """Attributes: format: As `export` takes it. None for the result itself."""

    title: str
    format: str | None
    suffix: str = ".zip"


_LABELS = {"coco": "COCO", "yolo": "YOLO", "ytvis": "YouTube-VIS", "mot": "MOT", "cvat": "CVAT"}
_LABELS |= {"davis": "DAVIS", "mevis": "MeViS"}
_OF_VIDEO = {
    "blur": DownloadKind("Blurred video", "blur", ".mp4"),
    "cutout": DownloadKind("Cut-out (ProRes 4444)", "cutout", ".mov"),
    "webm": DownloadKind("Cut-out (WebM)", "cutout", ".webm"),
}
_OF_PHOTO = {
    "blur": DownloadKind("Blurred picture (PNG)", "blur", ".png"),
    "cutout": DownloadKind("Cut-out (PNG)", "cutout", ".png"),
}


def kinds_for(source: VideoSource) -> dict[str, DownloadKind]:
    return {
        "result": DownloadKind("Masks and work, to open again", None),
        **(_OF_PHOTO if len(source) == 1 else _OF_VIDEO),
        **{format: DownloadKind(f"Labels: {name}", format) for format, name in _LABELS.items()},
    }


def largest_upload(path: Path, limit: int) -> int:
    """Args: limit: That of a video."""
    return limit * (_RESULT_TIMES_LIMIT if path.suffix.lower() in _RESULT_SUFFIXES else 1)


def open_upload(models: SharedModels, path: Path, tab: Tab | None, limit: int) -> OpenVideo:
    """A video, a picture or a result. A result that does not hold its video is of the tab's.

    Args:
        limit: The largest video, in bytes.
    """
    if path.suffix.lower() not in _RESULT_SUFFIXES:
        return OpenVideo(path, models.editor(open_video(path, check=True)))
    record, own = _unpacked(path, limit) if path.suffix.lower() == ".zip" else (path, None)
    if not (video := own or (tab and tab.videos.present.path)):
        raise InputError(f"{path.name} does not hold its video. Drop that in first.")
    saved = SavedResult(record, video=video)
    if saved.masks.digest not in ("", saved.source.digest):
        raise InputError(f"{path.name} is the result of another video than {video.name}.")
    editor = models.editor(saved.source)
    editor.add_stored(saved.masks.sentences)
    editor.history.past.clear()
    if not own:
        shutil.rmtree(path.parent)
    return OpenVideo(video, editor)


def _unpacked(path: Path, limit: int) -> tuple[Path, Path | None]:
    """The archive's masks.json, and its video if it has one. Both take the archive's place."""

    def unpack(member: zipfile.ZipInfo, most: int) -> Path:
        if member.file_size > most:
            raise InputError(f"{path.name} is too large once unpacked. See --max-upload.")
        target = path.with_name(safe_name(PurePosixPath(member.filename).name, "the name"))
        with archive.open(member) as packed, open(target, "xb") as file:
            shutil.copyfileobj(packed, file)
        return target

    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(x.filename): x for x in archive.infolist() if not x.is_dir()}
            records = [each for each in members if each.name == mask_json.FILE_NAME]
            if len(records) != 1:
                raise InputError(f"{path.name} must hold one result, but holds {len(records)}.")
            record = unpack(members[records[0]], _RESULT_TIMES_LIMIT * limit)
            inside = (x for x in members if x.parent == records[0].with_name(_VIDEO_FOLDER))
            videos = (unpack(members[x], limit) for x in inside if x.name != ".DS_Store")
            video = next(videos, None)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path.name} cannot be unpacked: {error}.") from None
    path.unlink()
    return record, video


def write_download(tab: Tab, name: str, wake: Callable[[], None]) -> str | None:
    """Waits for the masks, and starts again if they change meanwhile.

    Returns:
        The file's key in `tab.files`, or None if it was stopped.
    """
    job, key, visit = Job(progress=("Preparing the download", 0, 0)), uuid.uuid4().hex, tab.visit

    def is_left() -> bool:
        return tab.is_away or tab.visit != visit

    tab.downloads, tab.is_paused, tab.message = [*tab.downloads, job], False, ""
    wake()
    try:
        while job in tab.downloads and not tab.is_paused:
            if is_left():
                tab.message = "The download ended when the page was left. Press Download again."
                break
            if tab.searches or tab.editor.unfinished():
                time.sleep(0.05)
            elif path := _attempt(tab, job, name, tab.folder / key, is_left):
                files = [*tab.files.items(), (key, path)]
                for _, each in files[:-_FILES_KEPT]:
                    shutil.rmtree(each.parent, ignore_errors=True)
                tab.files = dict(files[-_FILES_KEPT:])
                return key
        return None
    finally:
        tab.end(job)
        if key not in tab.files:
            shutil.rmtree(tab.folder / key, ignore_errors=True)


def _attempt(
    tab: Tab, job: Job, name: str, folder: Path, is_left: Callable[[], bool]
) -> Path | None:
    video, work = tab.videos.present, tab.editor.work

    def is_stale() -> bool:
        has_changed = tab.editor.work.objects is not work.objects or bool(tab.searches)
        return has_changed or job not in tab.downloads or is_left()

    def progress(_: str, done: int, total: int) -> None:
        job.progress = "Preparing the download", done, total
        check_cancelled()

    kinds = kinds_for(video.editor.source)
    kind = kinds[check_choice("the download", name, kinds)]
    if not any(not kind.format or not each.is_hidden for each in work.objects.values()):
        raise InputError("no object is shown, so there is nothing to download.")
    if video.editor.unfinished() or is_stale():  # Only one thread may draw.
        return None
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    path = folder / f"{video.editor.source.name} {kind.format or name}{kind.suffix}"
    try:
        with cancelled_by(ComputedEvent(is_stale)):
            if kind.format:
                mask_json.write_masks(folder / mask_json.FILE_NAME, masks_of(video.editor, work))
                export(SavedResult(folder), kind.format, path, progress=progress)
            else:
                _write_result(video, work, path, progress)
            check_cancelled()
    except Cancelled:
        return None
    return path


def _write_result(video: OpenVideo, work: Work, path: Path, progress: StageProgress) -> None:
    """With its video, as the upload is deleted when the demo stops."""
    found, inside = segmentation_of(video.editor, work), f"{_VIDEO_FOLDER}/{video.path.name}"
    assert found.source.origin
    found.source = replace(found.source, origin=replace(found.source.origin, path=f"./{inside}"))
    result = save_outputs(found, path.with_name("output"), progress)
    (result / _VIDEO_FOLDER).mkdir()
    os.link(video.path, result / inside)
    shutil.make_archive(str(path.with_suffix("")), "zip", result.parent)
    shutil.rmtree(result.parent)
