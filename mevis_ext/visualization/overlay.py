"""Drawing masks and their sentences on a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, int, int]
_Entries = tuple[tuple[str, tuple[Color, ...]], ...]

_PALETTE: tuple[Color, ...] = (
    (255, 64, 160),
    (0, 210, 255),
    (255, 214, 0),
    (60, 230, 90),
    (160, 110, 255),
    (255, 128, 20),
    (40, 110, 255),
    (240, 40, 40),
    (0, 160, 140),
    (245, 245, 245),
)
PAPER: Color = (24, 24, 27)
FLAG_COLOR: Color = (255, 170, 0)
NO_MATCH = " (no match)"  # Ends the caption of a sentence that has no object.
_INK: Color = (240, 240, 240)
_MIN_TEXT_SIZE = 10
_MAX_LINES = 3  # For one sentence of a legend.
_MAX_NOTES = 3  # Of what to check, in a legend.


def color_of(index: int) -> Color:
    """Bright colours that are easy to tell apart. They repeat after ten."""
    return _PALETTE[index % len(_PALETTE)]


def draw_masks(
    image: np.ndarray,
    masks: Sequence[np.ndarray] | np.ndarray,
    colors: Sequence[Color],
    opacity: float = 0.45,
    line: int | None = None,
) -> np.ndarray:
    """Tints and outlines each mask. Where masks overlap, their colours alternate in stripes.

    Args:
        image: uint8 RGB [H, W, 3]. It is left as it is.
        masks: N of bool [H, W].
        colors: N of RGB.
        opacity: Of the tint. 0 draws outlines alone.
        line: The outline's width in pixels. By default it grows with the image.
    """
    drawn = np.array(image, order="C")
    layers = [np.ascontiguousarray(mask, bool).view(np.uint8) for mask in masks]
    depth = np.zeros(image.shape[:2], np.uint16)
    for layer in layers:
        depth += layer
    line = line or max(1, round(min(depth.shape) / 300))
    painted = np.zeros_like(depth)  # How many of the masks over a pixel have had their turn.
    outlines = []
    for layer, color in zip(layers, colors, strict=True):
        x, y, width, height = cv2.boundingRect(layer)
        if width == 0:
            continue
        box = np.s_[y : y + height, x : x + width]
        inside = layer[box]
        tinted = inside
        if depth[box].max() > 1:
            diagonals = (np.arange(x + y, x + y + width + height - 1) // (6 * line)).astype(
                np.uint16
            )
            stripe = np.lib.stride_tricks.sliding_window_view(diagonals, width)
            tinted = tinted & (stripe % np.maximum(depth[box], 1) == painted[box])
        painted[box] += inside
        tint = np.hstack([np.eye(3) * (1 - opacity), np.reshape(color, (3, 1)) * opacity])
        cv2.copyTo(cv2.transform(drawn[box], tint), tinted, drawn[box])
        kernel = np.ones((2 * line + 1, 2 * line + 1), np.uint8)
        core = cv2.erode(inside, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0)
        outlines.append((box, inside > core, color))
    for box, outline, color in outlines:
        drawn[box][outline] = color
    return drawn


@dataclass(frozen=True, eq=False)
class Flag:
    """Something to check in one frame. Attributes: box: [4], where, in shares of the frame."""

    text: str
    box: np.ndarray | None = None


class Overlay:
    """Draws a video's frames with a colour for each sentence, and a legend in a free corner."""

    def __init__(self, captions: Sequence[str], size: tuple[int, int]) -> None:
        self._captions, self._size, self._corner = captions, size, 0
        self._colors = [color_of(index) for index in range(len(captions))]
        self._has_mask = np.zeros(len(captions), bool)

    def draw(
        self, image: np.ndarray, masks: Sequence[np.ndarray], flags: Sequence[Flag] = ()
    ) -> np.ndarray:
        """Args: image: uint8 RGB [H, W, 3]. masks: For each sentence, bool [H, W]."""
        drawn = draw_masks(image, masks, self._colors)
        _draw_flags(drawn, flags)
        if (legend := self._legend(masks, flags)) is not None:
            height, width = legend.shape[:2]
            corners = [
                (rows, columns)
                for rows in (np.s_[:height], np.s_[-height:])
                for columns in (np.s_[:width], np.s_[-width:])
            ]
            taken = [np.any([mask[each] for mask in masks], axis=0) for each in corners]
            areas = [each.sum() for each in taken]
            # It moves only when it must, and where no corner is free it passes behind the masks.
            if 2 * min(areas) < areas[self._corner]:
                self._corner = int(np.argmin(areas))
            corner, free = drawn[corners[self._corner]], ~taken[self._corner]
            corner[free] = cv2.addWeighted(legend, 0.8, corner, 0.2, 0)[free]
        return drawn

    def _legend(self, masks: Sequence[np.ndarray], flags: Sequence[Flag]) -> np.ndarray | None:
        for row in np.flatnonzero(~self._has_mask).tolist():
            self._has_mask[row] = masks[row].any()
        captions = tuple(
            (text if has_mask or text.endswith(NO_MATCH) else f"{text} (no mask yet)", (color,))
            for text, color, has_mask in zip(
                self._captions, self._colors, self._has_mask, strict=True
            )
        )
        notes = [*dict.fromkeys((f"Check: {each.text}", ()) for each in flags)][:_MAX_NOTES]
        return _fitted_legend(captions, tuple(notes), self._size)


@lru_cache(8)
def _fitted_legend(captions: _Entries, notes: _Entries, size: tuple[int, int]) -> np.ndarray | None:
    """It shrinks to leave most of the picture free, and goes if it cannot."""
    height, width = size
    for text_size in range(max(min(size) // 28, _MIN_TEXT_SIZE), _MIN_TEXT_SIZE - 1, -1):
        if len(draw_legend(captions, width, text_size)) <= height / 3:
            # Notes come and go, so they must not change the size of the text.
            counts = range(len(notes), -1, -1)
            legends = (draw_legend((*captions, *notes[:x]), width, text_size) for x in counts)
            return next(each for each in legends if len(each) <= height / 2)
    return None


def _draw_flags(image: np.ndarray, flags: Sequence[Flag]) -> None:
    """A border around the frame, and a box around each place."""
    size, line = np.array(image.shape[1::-1]), max(1, round(min(image.shape[:2]) / 240))
    if flags:
        cv2.rectangle(image, (0, 0), (size - 1).tolist(), FLAG_COLOR, 4 * line)
    for box in (each.box for each in flags if each.box is not None):
        low, high = (box.reshape(2, 2) * size).round().astype(int)
        cv2.rectangle(
            image, (low - 3 * line).tolist(), (high + 3 * line).tolist(), FLAG_COLOR, line
        )


def draw_legend(
    entries: Sequence[tuple[str, Sequence[Color]]], width: int, text_size: int
) -> np.ndarray:
    """A dark band with a row for each entry: its colours, then its text.

    Returns:
        uint8 RGB [h, w, 3], as large as the text needs, but no wider than `width`.
    """
    font, gap, step = font_of(text_size), text_size // 3, round(text_size * 1.35)
    indents = [gap + len(colors) * step for _, colors in entries]
    blocks = [
        _wrap(text, font, width - indent - gap)
        for (text, _), indent in zip(entries, indents, strict=True)
    ]
    needed = max(
        indent + round(font.getlength(line)) + gap
        for indent, lines in zip(indents, blocks, strict=True)
        for line in lines
    )
    band = Image.new("RGB", (min(needed, width), 2 * gap + step * sum(map(len, blocks))), PAPER)
    pen, top = ImageDraw.Draw(band), gap
    for (_, colors), indent, lines in zip(entries, indents, blocks, strict=True):
        for place, color in enumerate(colors):
            left = gap + place * step
            pen.rectangle((left, top + gap // 2, left + text_size, top + step - gap), color)
        for line in lines:
            pen.text((indent, top), line, _INK, font)
            top += step
    return np.array(band)


@cache
def font_of(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    # Pillow's own font lacks most accented letters, so the system's come first.
    for name in ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def _wrap(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, width: int) -> list[str]:
    lines = [""]
    for word in text.split():
        longer = f"{lines[-1]} {word}".lstrip()
        if not lines[-1] or font.getlength(longer) <= width:
            lines[-1] = longer
        elif len(lines) < _MAX_LINES:
            lines.append(word)
        else:
            lines[-1] += "..."
            break
    return lines
