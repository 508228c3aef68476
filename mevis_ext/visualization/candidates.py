"""A picture of a video's tracks with their numbers, for a person to choose from."""

from collections.abc import Collection

import cv2
import numpy as np
from PIL import Image, ImageDraw

from mevis_ext.data.color.srgb import from_primaries
from mevis_ext.data.video_input import VideoSource
from mevis_ext.modeling.selectors.vlm.pictures import covering_frames
from mevis_ext.modeling.selectors.vlm.soundness import in_view
from mevis_ext.structures import Tracks
from mevis_ext.visualization.overlay import PAPER, color_of, draw_legend, font_of

_MOST = 30
_FRAMES = 4
_TILE_SIDE = 800
_TEXT_SIZE = 18


def worth_showing(tracks: Tracks, chosen: Collection[int], named: Collection[int]) -> Tracks:
    """All with the `named` ids, then the `chosen` and the most prominent, by rising id."""
    tracks = tracks.to("cpu")
    weights, ids = [_prominence(tracks, row) for row in range(len(tracks))], tracks.ids.tolist()
    seen = [row for row in range(len(tracks)) if weights[row] > 0]
    count = max(_MOST, sum(ids[row] in named for row in seen))
    seen.sort(key=lambda row: (ids[row] not in named, ids[row] not in chosen, -weights[row]))
    return tracks[sorted(seen[:count], key=ids.__getitem__)]


def draw_candidates(source: VideoSource, tracks: Tracks, chosen: Collection[int]) -> Image.Image:
    """A few frames that show every track. Those with the `chosen` ids have thick boxes."""
    read, seen = source.reader(), in_view(tracks)
    scale = _TILE_SIDE / max(source.size)
    height, width = (max(1, round(side * scale)) for side in source.size)
    tiles = []
    for frame in covering_frames(seen, _FRAMES):
        small = cv2.resize(read(frame), (width, height), interpolation=cv2.INTER_AREA)
        tile = from_primaries(small, source.colors.primaries)
        _draw_boxes(tile, tracks[np.flatnonzero(seen[:, frame]).tolist()], frame, chosen)
        title = draw_legend([(f"{source.times[frame]:.2f} s", [])], width, _TEXT_SIZE)
        title = cv2.copyMakeBorder(title, 0, 0, 0, width - title.shape[1], 0, value=PAPER)
        tiles.append(np.vstack([title, np.asarray(tile)]))
    columns = min(len(tiles), 2 if len(tiles) <= 4 else 3)
    sheet = Image.new("RGB", (columns * width, -(-len(tiles) // columns) * len(tiles[0])), PAPER)
    for number, each in enumerate(tiles):
        sheet.paste(
            Image.fromarray(each), (number % columns * width, number // columns * len(each))
        )
    return sheet


def _prominence(tracks: Tracks, row: int) -> float:
    boxes, presence = (tracks.at(x, row, tracks.frames_of(row)) for x in ("boxes", "presence"))
    return float((boxes[:, 2:] - boxes[:, :2]).clamp(min=0).prod(1).sqrt() @ presence)


def _draw_boxes(tile: Image.Image, tracks: Tracks, frame: int, chosen: Collection[int]) -> None:
    pen, font = ImageDraw.Draw(tile), font_of(_TEXT_SIZE)
    boxes = tracks.boxes[:, frame].numpy().clip(0, 1) * (tile.size * 2)
    for track_id, box in zip(tracks.ids.tolist(), boxes, strict=True):
        pen.rectangle(
            box.tolist(), outline=color_of(track_id), width=5 if track_id in chosen else 2
        )
    taken: list[np.ndarray] = []
    for track_id, box in zip(tracks.ids.tolist(), boxes, strict=True):
        size = np.array([font.getlength(str(track_id)) + 8, _TEXT_SIZE + 6])
        corner = np.clip(box[:2] - [0, size[1]], 0, tile.size - size)
        while any((corner < x[2:]).all() and (corner + size > x[:2]).all() for x in taken):
            corner[1] += 4
        taken.append(np.r_[corner, corner + size])
        pen.rectangle(taken[-1].tolist(), color_of(track_id))
        pen.text((corner[0] + 4, corner[1] + 1), str(track_id), "black", font)
