"""Writing a video's PNG masks, run-length JSON and overlay, or a picture of its candidates."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from PIL.PngImagePlugin import PngInfo

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.data.datasets.mask_images import encode_png
from mevis_ext.data.video_input.transparency import visible_part
from mevis_ext.inference.output_folder import OVERLAY_NAME, OutputFolder, mask_path
from mevis_ext.inference.overwriting import hand_work_in
from mevis_ext.inference.results import Segmentation, renumbered
from mevis_ext.inference.review import Flags
from mevis_ext.structures import mask_json
from mevis_ext.structures.picks import FIRST_MARKED_ID
from mevis_ext.structures.results import Answer, VideoMasks
from mevis_ext.visualization.candidates import draw_candidates
from mevis_ext.visualization.mp4 import browser_encoding
from mevis_ext.visualization.overlay import NO_MATCH, Overlay
from mevis_ext.visualization.video_writer import Playback, video_writer

PREVIEW_NAME = "preview.png"
_SIGNATURE = "mevis_ext preview"


def save_outputs(
    segmentation: Segmentation,
    output: str | Path | OutputFolder,
    progress: StageProgress = no_progress,
    *,
    append: bool = False,
    overwrite: bool = False,
    model: str = "",
) -> Path:
    """Draws the masks and writes all outputs. An earlier result stays until this one is whole.

    Args:
        append: Add to the earlier result. An `OutputFolder` says that itself.
        overwrite: Replace even another video's result, or work that was done by hand. Likewise.
        model: Recorded, for a later run to compare with its own.

    Returns:
        The folder that holds them, `output/<video name>`.
    """
    source, answers = segmentation.source, segmentation.answers
    if not isinstance(output, OutputFolder):
        output = OutputFolder(
            output, source, len(answers), hand_work_in(answers), append=append, overwrite=overwrite
        )
    progress("Drawing", 0, len(source))
    with output.replacing() as staging:
        kept = VideoMasks(source.name, source.size, source.frame_names, source.times, output.kept())
        ids = output.new_ids()
        _draw(segmentation, ids, kept, staging, progress)
        answers = [replace(x, id=i) for x, i in zip(segmentation.answers, ids, strict=True)]
        sentences = [*kept.sentences, *_with_distinct_ids(answers, kept.sentences)]
        video = replace(
            kept, sentences=sentences, origin=source.origin, digest=source.digest, model=model
        )
        mask_json.write_masks(staging / mask_json.FILE_NAME, video)
    return output.path


def save_preview(segmentation: Segmentation, output: str | Path | OutputFolder) -> Path:
    """Writes `output/<video name>/preview.png`, and leaves this video's result there as it is."""
    if not isinstance(output, OutputFolder):
        output = OutputFolder(output, segmentation.source, 0)
    output.check_video()
    path = output.path / PREVIEW_NAME
    if path.exists() and _SIGNATURE.encode() not in path.read_bytes():
        raise InputError(f"{path} is in the way. Move it, or choose another output folder.")
    chosen, notes = segmentation.chosen_ids, PngInfo()
    notes.add_text("Software", _SIGNATURE)
    picture = draw_candidates(segmentation.source, segmentation.shown_candidates(), chosen)
    with atomic_path(path) as partial:
        picture.save(partial, "PNG", pnginfo=notes, compress_level=3)
    return path


def _draw(
    segmentation: Segmentation,
    ids: Sequence[str],
    kept: VideoMasks,
    folder: Path,
    progress: StageProgress,
) -> None:
    source, answers = segmentation.source, segmentation.answers
    flags = Flags(kept.sentences, answers, source.times)
    captions = [x.text + ("" if x.objects else NO_MATCH) for x in (*kept.sentences, *answers)]
    overlay, images = Overlay(captions, source.size), segmentation.images
    encoding = browser_encoding(source.size)
    with (
        video_writer(folder / OVERLAY_NAME, encoding, Playback.of(source)) as add_frame,
        ThreadPoolExecutor(1) as encoder,  # It works on a frame while the next is drawn.
    ):
        encoded = encoder.submit(no_progress)
        for index, frame in enumerate(segmentation.frames()):
            for sentence_id, mask in zip(ids, frame.masks, strict=True):
                (folder / mask_path(sentence_id, frame.name)).write_bytes(encode_png(mask))
            masks = [*(kept.mask(each, index) for each in kept.sentences), *frame.masks]
            pixels, rgba = images.original(index), images.rgba(index)
            visible = [visible_part(mask, rgba) for mask in masks]
            picture = overlay.draw(pixels, visible, flags.at(index, frame.in_view, frame.doubts))
            encoded.result()
            encoded = encoder.submit(add_frame, picture)
            progress("Drawing", index + 1, len(source))
        encoded.result()


def _with_distinct_ids(answers: Sequence[Answer], kept: Sequence[Answer]) -> list[Answer]:
    """An object whose id the earlier result gave to other masks gets a new one."""
    taken = {each.id: each.masks for x in kept for each in (*x.objects, *x.hidden)}
    runs = {each.id: each.masks for answer in answers for each in answer.objects}
    ids: dict[int, int] = {}
    free = max([FIRST_MARKED_ID - 1, *taken, *runs]) + 1
    for own, masks in runs.items():
        ids[own] = own if taken.get(own, masks) == masks else free
        free += ids[own] == free
    return [renumbered(each, ids) for each in answers]
