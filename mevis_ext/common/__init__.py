"""Errors, files and downloads. Importing these never imports torch."""
