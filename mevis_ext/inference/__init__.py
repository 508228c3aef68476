"""Segmenting a user's own video."""
