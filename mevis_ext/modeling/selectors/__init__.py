"""Selectors: they choose the tracks that a sentence means."""

from mevis_ext.modeling.selectors.correcting import CorrectingSelector
from mevis_ext.modeling.selectors.motion import MotionSelector
from mevis_ext.modeling.selectors.ranking import EvidenceSelector, RuleSelector
from mevis_ext.modeling.selectors.vlm import VlmSelector

__all__ = [
    "CorrectingSelector",
    "EvidenceSelector",
    "MotionSelector",
    "RuleSelector",
    "VlmSelector",
]
