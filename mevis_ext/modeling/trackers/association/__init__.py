"""Linking the objects of single frames into tracklets."""
