"""The list of what to check in an answer: where a mask or a choice is likely to be wrong."""

from mevis_ext.inference.review.masks import MaskChecker, review_masks
from mevis_ext.inference.review.selection import review_selection
from mevis_ext.inference.review.summary import describe, summary

__all__ = ["MaskChecker", "describe", "review_masks", "review_selection", "summary"]
