"""Augmentations, drawn once for a clip and applied as its frames are decoded."""
