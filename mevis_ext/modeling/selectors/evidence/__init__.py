"""The selector that looks at tracks, and adds up the evidence for each."""

from mevis_ext.modeling.selectors.evidence.selector import EvidenceSelector
from mevis_ext.modeling.selectors.evidence.verdict import Weights

__all__ = ["EvidenceSelector", "Weights"]
