"""Cut-outs and blurred videos. They hold only frames that have masks, each until the next."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_folder, atomic_path
from mevis_ext.common.progress import StageProgress
from mevis_ext.data.video_input.transparency import visible_part
from mevis_ext.inference.exports.blur import Blur
from mevis_ext.inference.exports.matte import Matte
from mevis_ext.inference.exports.matting.cutout import SoftCutout
from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.visualization.video_writer import Encoding, Playback, video_writer

_H264 = {"preset": "faster", "crf": "16", "bf": "0", "rc-lookahead": "5"}
_VP9 = {"cpu-used": "4", "row-mt": "1", "lag-in-frames": "0", "auto-alt-ref": "0", "crf": "18"}
_PRORES = {"profile": "4444", "alpha_bits": "8", "vendor": "apl0"}
_CUTOUTS = {
    ".mov": Encoding("mov", "prores_ks", "yuva444p10le", "pcm_s24le", _PRORES),
    ".webm": Encoding("webm", "libvpx-vp9", "yuva420p", "libopus", _VP9),
}
_BLURS = {
    ".mp4": Encoding("mp4", "libx264", "yuv420p", "aac", _H264),
    ".mov": Encoding("mov", "libx264", "yuv420p", "aac", _H264),
    ".mkv": Encoding("matroska", "libx264", "yuv420p", "libopus", _H264),
    ".webm": Encoding("webm", "libvpx-vp9", "yuv420p", "libopus", _VP9),
}
_OPAQUE = 250  # Of 255, as a codec may not keep alpha exactly.


def write_cutout(saved: SavedResult, path: Path, matte: Matte, progress: StageProgress) -> None:
    def frames() -> Iterator[np.ndarray]:
        soft = SoftCutout(saved, matte)
        for index, pixels, mask, rgba in _masked_frames(saved, progress):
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
            # A player that ignores alpha must not show what was cut away. A rim stays, or the
            # codec would bleed black into the edge.
            pixels[cv2.dilate(alpha, np.ones((9, 9), np.uint8)) == 0] = 0
            yield np.dstack([pixels, alpha])

    _write(saved, path, matte, _CUTOUTS, frames())


def write_blur(saved: SavedResult, path: Path, matte: Matte, progress: StageProgress) -> None:
    def frames() -> Iterator[np.ndarray]:
        blur = Blur(saved, matte)
        for index, pixels, mask, _ in _masked_frames(saved, progress):
            alpha = matte.alpha(mask, covers=True)
            yield cv2.blendLinear(blur(index, pixels), pixels, alpha, 1 - alpha)

    _write(saved, path, matte, _BLURS, frames())


WRITERS = {"cutout": write_cutout, "blur": write_blur}


def _masked_frames(
    saved: SavedResult, progress: StageProgress
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray | None]]:
    """Each frame's index, RGB and mask, and its RGBA if the source has an alpha channel."""
    for index, pixels, rgba in saved.frames(progress):
        yield index, pixels, visible_part(saved.union(index), rgba), rgba


def _stored_colors(rgba: np.ndarray) -> np.ndarray:
    """Without those that are wholly transparent."""
    return np.where(rgba[..., 3:], rgba[..., :3], 0)


def _write(
    saved: SavedResult,
    path: Path,
    matte: Matte,
    encodings: dict[str, Encoding],
    frames: Iterator[np.ndarray],
) -> None:
    if not saved.instances and not matte.invert:
        raise InputError(f"{saved.record} has no object to cut out or blur: nothing was found.")
    source, suffix = saved.source, path.suffix.lower()
    if suffix == ".png" and len(source) == 1:
        with atomic_path(path) as partial:
            Image.fromarray(next(frames)).save(partial, "PNG")
    elif not suffix or path.is_dir():
        with atomic_folder(path) as folder:
            for name, pixels in zip(source.frame_names, frames, strict=True):
                Image.fromarray(pixels).save(folder / f"{name}.png", compress_level=3)
    elif encoding := encodings.get(suffix):
        if encoding.codec == "libx264" and (source.size[0] % 2 or source.size[1] % 2):
            encoding = replace(encoding, layout="yuv444p")  # 4:2:0 has no odd sizes in H.264.
        with (
            atomic_path(path) as partial,
            video_writer(partial, encoding, Playback.of(source)) as write,
        ):
            for pixels in frames:
                write(pixels)
    else:
        raise InputError(
            f"this cannot be written as {suffix}. End the output's name in "
            f"{', '.join(encodings)}, or in nothing for a folder of PNGs."
        )
