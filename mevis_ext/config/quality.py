"""The levels of MODEL.QUALITY, which trade time against fineness."""

from dataclasses import dataclass
from typing import Any

from mevis_ext.common.options import check_choice


@dataclass(frozen=True)
class Quality:
    """
    Attributes:
        image_sizes: SAM 2's, on a CPU and on a GPU. Multiples of 224 fill its attention windows.
        detector_rate: A share of the detector's FPS.
        scale: A share of the sides at which the detector and SigLIP see a picture.
        trial_frames: On how many keyframes an object is prompted, to start from the clearest.
        is_exact: SAM 2 draws every frame, and never in 8 bits.
    """

    image_sizes: tuple[int, int]
    detector_rate: float = 1.0
    scale: float = 1.0
    links_by_masks: bool = True
    trial_frames: int = 8
    is_exact: bool = False


_LEVELS = {
    "fast": Quality((320, 512), 0.5, 0.72, links_by_masks=False, trial_frames=2),
    "balanced": Quality((448, 1024)),
    "best": Quality((672, 1024), is_exact=True),
}


def quality_of(cfg: Any) -> Quality:
    return _LEVELS[check_choice("MODEL.QUALITY", cfg.MODEL.QUALITY, list(_LEVELS))]
