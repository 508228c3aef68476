"""The list of what to check in an answer: where a mask or a choice is likely to be wrong."""

from mevis_ext.inference.review.drawn import DrawnObjects
from mevis_ext.inference.review.flags import Flags
from mevis_ext.inference.review.masks import MaskChecker
from mevis_ext.inference.review.selection import review_selection
from mevis_ext.inference.review.summary import describe, merged, summary

__all__ = [
    "DrawnObjects",
    "Flags",
    "MaskChecker",
    "describe",
    "merged",
    "review_selection",
    "summary",
]
