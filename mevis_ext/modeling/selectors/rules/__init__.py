"""Choosing tracks by rules, with no training."""

from mevis_ext.modeling.selectors.rules.selector import RuleSelector

__all__ = ["RuleSelector"]
