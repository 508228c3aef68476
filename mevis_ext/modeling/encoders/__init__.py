"""Frozen public models, and other descriptions of words and pixels."""
