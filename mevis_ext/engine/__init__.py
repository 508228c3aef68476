"""The trainer and the launcher."""
