"""The default selector: a query, a table of features, a fitted ranker, and a choice."""

from mevis_ext.modeling.selectors.ranking.selector import EvidenceSelector, RuleSelector

__all__ = ["EvidenceSelector", "RuleSelector"]
