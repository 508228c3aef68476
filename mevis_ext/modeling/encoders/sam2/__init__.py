"""SAM 2 and EdgeTAM."""

from mevis_ext.modeling.encoders.sam2.model import Sam2
from mevis_ext.modeling.encoders.sam2.segments import Frame, History, Prompt, Segment

__all__ = ["Frame", "History", "Prompt", "Sam2", "Segment"]
