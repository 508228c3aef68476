"""The levels of MODEL.QUALITY, which trade time against fineness."""

from typing import Any

from mevis_ext.common.options import check_choice

QUALITIES = ("fast", "balanced", "best")


def quality_of(cfg: Any) -> str:
    return check_choice("MODEL.QUALITY", cfg.MODEL.QUALITY, QUALITIES)
