"""Makes the README's picture: draws a street, and runs the default pipeline and two exports on it.

./run python tools/readme_picture.py docs/example.jpg
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mevis_ext.cli import main

SENTENCE = "the car that stops"
SIZE, FRAMES, SHOWN = (854, 480), 30, (2, 15, 28)
# For each lane: its height in the frame, and where its car is at the start, the middle and the end.
LANES = {165: (620, 340, 60), 265: (20, 360, 360), 370: (10, 320, 630)}


def car() -> Image.Image:
    picture = Image.new("RGBA", (800, 320))
    draw = ImageDraw.Draw(picture)
    draw.polygon([(90, 130), (190, 20), (470, 20), (610, 130)], "#d7dbe0")
    draw.rounded_rectangle((10, 115, 790, 260), 55, "#d7dbe0")
    draw.polygon([(145, 118), (210, 42), (320, 42), (320, 118)], "#27384a")
    draw.polygon([(342, 118), (342, 42), (458, 42), (552, 118)], "#27384a")
    draw.line([(331, 125), (331, 240), (540, 240), (560, 125)], "#8d949c", 4)
    draw.ellipse((735, 145, 785, 175), "#ffe9a3")
    draw.rounded_rectangle((10, 150, 50, 180), 8, "#b22")
    for x in (180, 630):
        draw.circle((x, 245), 72, "#111")
        draw.circle((x, 245), 40, "#aab")
    return picture.resize((210, 84), Image.Resampling.LANCZOS)


def street() -> Image.Image:
    random = np.random.default_rng(0)
    picture = Image.new("RGB", SIZE, "#a9d3f0")
    draw = ImageDraw.Draw(picture)
    for x in range(0, SIZE[0], 122):
        top = int(random.integers(15, 70))
        draw.rectangle((x + 4, top, x + 118, 160), tuple(random.integers(150, 215, 3).tolist()))
        for y in range(top + 12, 130, 32):
            for left in range(x + 16, x + 100, 34):
                draw.rectangle((left, y, left + 20, y + 18), "#4d6078")
    draw.rectangle((0, 155, *SIZE), "#b9b4a8")
    draw.rectangle((0, 178, *SIZE), "#5b5e63")
    for y in (262, 364):
        for x in range(10, SIZE[0], 110):
            draw.rectangle((x, y, x + 55, y + 3), "#eee")
    grain = random.normal(0, 4, (*SIZE[::-1], 1))
    return Image.fromarray((np.array(picture) + grain).clip(0, 255).astype(np.uint8))


def film(folder: Path) -> None:
    folder.mkdir()
    for index in range(FRAMES):
        frame = street()
        for y, way in LANES.items():
            sprite = car()
            if way[-1] < way[0]:
                sprite = sprite.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            x = np.interp(index, np.linspace(0, FRAMES - 1, len(way)), way)
            frame.paste(sprite, (int(x), y), sprite)
        frame.save(folder / f"{index:05}.png")


def panels(folder: Path) -> dict[str, Image.Image]:
    film(video := folder / "street")
    result = folder / "out" / video.name
    main(["segment", str(video), SENTENCE, "--folder-fps", "10", "--output", str(result.parent)])
    with av.open(result / "overlay.mp4") as overlay:
        frames = [frame.to_image() for frame in overlay.decode(video=0)]
    found = {f"mevis segment, at {index / 10} s": frames[index] for index in SHOWN}
    name = f"{SHOWN[-1]:05}.png"
    found["The mask"] = Image.open(result / "0" / name).point(lambda value: 255 * bool(value))
    for kind in ("cutout", "blur"):
        main(["export", str(result), "--format", kind, "--output", str(folder / kind)])
        found[f"mevis export --format {kind}"] = Image.open(folder / kind / name)
    return {title: each.convert("RGBA") for title, each in found.items()}


def sheet(pictures: dict[str, Image.Image]) -> Image.Image:
    width, height, gap, line = 420, 236, 8, 30
    page = Image.new("RGB", (3 * (width + gap) + gap, 2 * (height + line) + gap), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(18)
    checks = (np.indices((height, width)) // 12).sum(0) % 2
    for index, (title, picture) in enumerate(pictures.items()):
        x, y = gap + index % 3 * (width + gap), index // 3 * (height + line)
        draw.text((x, y + 6), title, "black", font)
        page.paste(Image.fromarray((170 + 30 * checks).astype(np.uint8)), (x, y + line))
        small = picture.resize((width, height), Image.Resampling.LANCZOS)
        page.paste(small, (x, y + line), small)
    return page


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sheet(panels(Path(scratch))).save(sys.argv[1], quality=88)
