"""How models write places in a picture. Each is asked in the way that it was trained in."""

import re
from dataclasses import dataclass

import numpy as np

from mevis_ext.common.options import check_choice

_SLACK = 0.02  # Of the picture's side. A box around what is cut off may reach a little outside.


@dataclass(frozen=True)
class Convention:
    """Attributes: scale: what a picture's far edges count as. 0: its size in pixels."""

    scale: int
    is_y_first: bool = False
    box_key: str = "bbox_2d"
    point_key: str = "point_2d"

    @property
    def box(self) -> str:
        corners = "ymin, xmin, ymax, xmax" if self.is_y_first else "x1, y1, x2, y2"
        return f'"{self.box_key}": [{corners}]'

    @property
    def points(self) -> str:
        return "[[y, x]]" if self.is_y_first else "[[x, y]]"

    @property
    def unit(self) -> str:
        return f"scaled from 0 to {self.scale} along each side" if self.scale else "in pixels"

    def shares(self, values: object, size: tuple[int, int]) -> np.ndarray:
        """Args: size: the picture's width and height. Returns: [K, 2], x and y from 0 to 1."""
        pairs = np.array(values, float).reshape(-1, 2)[:, :: -1 if self.is_y_first else 1]
        shares = pairs / (self.scale or np.array(size))
        if not (np.abs(shares - 0.5) <= 0.5 + _SLACK).all():
            raise ValueError("a place lies outside its picture")
        return shares.clip(0, 1)


CONVENTIONS = {
    "pixels": Convention(0),
    "xy1000": Convention(1000),
    "yx1000": Convention(1000, True, "box_2d", "point"),
    "xy100": Convention(100),
}
# The first that fits a model's name. Others are asked for pixels: a model that then counts to 1000
# is soon out of range, while pixels that were read as thousandths would pass unnoticed.
_FAMILIES = {
    r"qwen-?2[._]?5": "pixels",
    r"qwen|molmo-?2": "xy1000",
    r"molmo": "xy100",
    r"gemini": "yx1000",
}


def convention_of(choice: str, model: str) -> Convention | None:
    """Args: choice: MODEL.VLM_SELECTOR.COORDINATES. Returns: None if the model may not point."""
    check_choice("MODEL.VLM_SELECTOR.COORDINATES", choice, ["auto", *CONVENTIONS, "none"])
    if choice == "auto":
        fitting = (name for family, name in _FAMILIES.items() if re.search(family, model.lower()))
        choice = next(fitting, "pixels")
    return CONVENTIONS.get(choice)
