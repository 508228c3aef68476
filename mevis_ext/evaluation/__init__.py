"""Metrics, the evaluator, scoring saved predictions, and submissions."""

from mevis_ext.evaluation.evaluator import ReferringEvaluator
from mevis_ext.evaluation.metrics import contour_accuracy, region_similarity

__all__ = ["ReferringEvaluator", "contour_accuracy", "region_similarity"]
