"""Cut-outs and blurred videos. They hold only frames that have masks, each until the next."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_folder, atomic_path
from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress
from mevis_ext.data.color.srgb import from_primaries
from mevis_ext.data.video_input.transparency import visible_part
from mevis_ext.inference.export_choices import SHAPES
from mevis_ext.inference.exports.collection import check_videos, distinct_names
from mevis_ext.inference.exports.hiding.blur import Blur
from mevis_ext.inference.exports.matte import Matte
from mevis_ext.inference.exports.matting.cutout import SoftCutout
from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.visualization.video_writer import Playback, VideoEncoding, video_writer

_H264 = {"preset": "faster", "crf": "16", "bf": "0", "rc-lookahead": "5"}
_VP9 = {"cpu-used": "4", "row-mt": "1", "lag-in-frames": "0", "auto-alt-ref": "0", "crf": "18"}
_PRORES = {"profile": "4444", "alpha_bits": "8", "vendor": "apl0"}
_CUTOUTS = {
    ".mov": VideoEncoding("mov", "prores_ks", "yuva444p10le", "pcm_s24le", _PRORES),
    ".webm": VideoEncoding("webm", "libvpx-vp9", "yuva420p", "libopus", _VP9),
}
_BLURS = {
    ".mp4": VideoEncoding("mp4", "libx264", "yuv420p", "aac", _H264),
    ".mov": VideoEncoding("mov", "libx264", "yuv420p", "aac", _H264),
    ".mkv": VideoEncoding("matroska", "libx264", "yuv420p", "libopus", _H264),
    ".webm": VideoEncoding("webm", "libvpx-vp9", "yuv420p", "libopus", _VP9),
}
FORMATS = {"cutout": _CUTOUTS, "blur": _BLURS}
_OPAQUE = 250  # Of 255, as a codec may not keep alpha exactly.


def write(
    results: Sequence[SavedResult],
    format: str,
    path: Path,
    progress: StageProgress,
    shape: str,
    matte: Matte,
) -> None:
    """Args: path: For several results, a folder. Those in which nothing was found are left out."""

    def write_one(saved: SavedResult, path: Path) -> None:
        if format == "blur":
            blur = Blur(saved, matte, shape)
            frames = (blur(*each) for each in saved.frames(progress))
            _save(saved, path, _BLURS, frames)
        else:
            _save(saved, path, _CUTOUTS, _cut_out(saved, matte, progress))

    check_choice(f"the shape for {format}", shape, SHAPES if format == "blur" else ["mask"])
    if not (wanted := [each for each in results if each.instances or matte.invert]):
        which = f"{results[0].record} has no" if len(results) == 1 else "no result has an"
        raise InputError(f"{which} object to cut out or blur: nothing was found.")
    if len(results) == 1:
        write_one(results[0], path)
        return
    if path.suffix.lower() in (*_BLURS, ".png", ".zip") and not path.is_dir():
        raise InputError(f"{len(results)} results cannot be one {path.suffix}. Give a folder.")
    check_videos(wanted)
    with atomic_folder(path) as folder:
        for saved, name in zip(results, distinct_names(results), strict=True):
            if saved.instances or matte.invert:
                suffix = ".png" if len(saved.source) == 1 else next(iter(FORMATS[format]))
                write_one(saved, folder / f"{name}{suffix}")


def _cut_out(saved: SavedResult, matte: Matte, progress: StageProgress) -> Iterator[np.ndarray]:
    soft = SoftCutout(saved, matte)
    for index, pixels, rgba in saved.frames(progress):
        mask = visible_part(saved.union(index), rgba)
        opacity = 255 if rgba is None else rgba[..., 3]
        if matte.hard:
            share, pixels = matte.alpha(mask), pixels if rgba is None else _stored_colors(rgba)
        else:
            share, pixels = soft(index, pixels, mask)
            if rgba is not None:  # Its own soft edge is right already, and must count once.
                is_given = cv2.erode(opacity, np.ones((5, 5), np.uint8)) < _OPAQUE
                share = np.where(is_given, mask, share)
                pixels = np.where(is_given[..., None], _stored_colors(rgba), pixels)
            share = matte.adjusted(share)
        alpha = (opacity * share).round().astype(np.uint8)
        # A player that ignores alpha must not show what was cut away. A rim stays, or the codec
        # would bleed black into the edge.
        pixels[cv2.dilate(alpha, np.ones((9, 9), np.uint8)) == 0] = 0
        yield np.dstack([pixels, alpha])


def _stored_colors(rgba: np.ndarray) -> np.ndarray:
    """Without those that are wholly transparent."""
    return np.where(rgba[..., 3:], rgba[..., :3], 0)


def _save(
    saved: SavedResult,
    path: Path,
    encodings: dict[str, VideoEncoding],
    frames: Iterator[np.ndarray],
) -> None:
    source, suffix = saved.source, path.suffix.lower()
    pictures = (from_primaries(pixels, source.colors.primaries) for pixels in frames)
    if suffix == ".png" and len(source) == 1:
        with atomic_path(path) as partial:
            next(pictures).save(partial, "PNG")
    elif not suffix or path.is_dir():
        with atomic_folder(path) as folder:
            for name, picture in zip(source.frame_names, pictures, strict=True):
                picture.save(folder / f"{name}.png", compress_level=3)
    elif encoding := encodings.get(suffix):
        if encoding.codec == "libx264" and (source.size[0] % 2 or source.size[1] % 2):
            encoding = replace(encoding, layout="yuv444p")  # 4:2:0 has no odd sizes in H.264.
        lead = source.sound.lead if source.sound else 0.0
        with (
            atomic_path(path) as partial,
            video_writer(partial, encoding, Playback.of(source), lead) as add_frame,
        ):
            for pixels in frames:
                add_frame(pixels)
    else:
        raise InputError(
            f"this cannot be written as {suffix}. End the output's name in "
            f"{', '.join(encodings)}, or in nothing for a folder of PNGs."
        )
