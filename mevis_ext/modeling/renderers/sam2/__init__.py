"""Masks from SAM 2."""
