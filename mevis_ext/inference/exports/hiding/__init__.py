"""Hiding objects in a video: where, and with what."""
