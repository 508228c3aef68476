"""Writing a video's PNG masks, run-length JSON and overlay."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.data.datasets.mask_images import encode_png
from mevis_ext.inference.output_folder import OVERLAY_NAME, OutputFolder, mask_path
from mevis_ext.inference.results import Segmentation
from mevis_ext.structures import mask_json, rle
from mevis_ext.structures.results import VideoMasks
from mevis_ext.visualization.mp4 import mp4_writer
from mevis_ext.visualization.overlay import Overlay


def save_outputs(
    segmentation: Segmentation, output: str | Path, progress: StageProgress = no_progress
) -> Path:
    """Draws the masks and writes all outputs. An earlier result stays until this one is whole.

    Returns:
        The folder that holds them, `output/<video name>`.
    """
    source, answers = segmentation.source, segmentation.answers
    folder = OutputFolder(output, source, len(answers))
    captions = [each.sentence + ("" if each.objects else " (no match)") for each in answers]
    overlay, read = Overlay(captions, source.size), source.reader()
    runs: dict[int, list[rle.Rle | None]] = {o.id: [] for each in answers for o in each.objects}
    progress("Drawing", 0, len(source))
    with folder.replacing() as staging:
        timing = source.times, source.end_time, source.pixel_aspect
        with (
            mp4_writer(staging / OVERLAY_NAME, source.size, *timing) as add_frame,
            ThreadPoolExecutor(1) as encoder,  # It works on a frame while the next is drawn.
        ):
            encoded = encoder.submit(no_progress)
            for index, frame in enumerate(segmentation.frames()):
                for sentence, mask in enumerate(frame.masks):
                    (staging / mask_path(str(sentence), frame.name)).write_bytes(encode_png(mask))
                for object_id, mask in frame.objects.items():
                    runs[object_id].append(rle.encode(mask) if mask.any() else None)
                picture = overlay.draw(read(index), frame.masks)
                encoded.result()
                encoded = encoder.submit(add_frame, picture)
                progress("Drawing", index + 1, len(source))
            encoded.result()
        mask_json.write_masks(staging / mask_json.FILE_NAME, _video_masks(segmentation, runs))
    return folder.path


def _video_masks(segmentation: Segmentation, runs: dict[int, list[rle.Rle | None]]) -> VideoMasks:
    sentences = [
        replace(answer, objects=[replace(each, masks=runs[each.id]) for each in answer.objects])
        for answer in segmentation.answers
    ]
    source = segmentation.source
    return VideoMasks(source.name, source.size, source.frame_names, source.times, sentences)
