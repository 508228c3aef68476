"""Sentences: their tokens, their cues, and their mirror images."""
