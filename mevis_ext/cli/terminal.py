"""What the commands that work on a user's video show."""

import sys


def say(text: str) -> None:
    """Prints, also where the terminal's encoding lacks a letter of a name or a sentence."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)
