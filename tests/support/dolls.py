"""A red and a blue figure with parts, which `color_stages` finds and the real SAM 2 can divide."""

import numpy as np

SIZE = (180, 240)
_COLORS = {
    "pavement": (110, 110, 110),
    "red": (240, 40, 40),
    "sleeve": (20, 120, 130),
    "hat": (40, 230, 40),
    "blue": (40, 40, 240),
}


def doll_masks(number):
    """The red one moves right. Its mask holds its sleeve, but not its hat. The blue one stays."""
    masks = dict(zip(_COLORS, np.zeros((len(_COLORS), *SIZE), bool), strict=True))
    x = 30 + 4 * number
    masks["pavement"][150:] = masks["blue"][60:130, 170:210] = True
    masks["red"][50:130, x : x + 50] = True
    masks["sleeve"][60:90, x + 26 : x + 45] = masks["hat"][28:50, x + 8 : x + 42] = True
    return masks


def doll_frames(count):
    frames = np.full((count, *SIZE, 3), 40, np.uint8)
    for number, frame in enumerate(frames):
        for name, mask in doll_masks(number).items():
            frame[mask] = _COLORS[name]
    return list(frames)


def middle(name, number=0):
    """x and y. That of the red one is not on its sleeve."""
    rows, columns = np.nonzero(doll_masks(number)[name])
    return int(columns.mean()), int(rows.mean()) + 15 * (name == "red")


def share(mask, name, number=0):
    """Of a part, in the mask."""
    return mask[doll_masks(number)[name]].mean()
