"""Choosing, correcting and naming a video's objects by hand, for the demo and the command line."""

from mevis_ext.inference.editing.editor import Editor

__all__ = ["Editor"]
