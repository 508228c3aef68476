"""Carrying an object from frame to frame with SAM 2, for the trackers and the renderer."""
