"""What the commands that work on a user's video show."""

import sys

from mevis_ext.forwarding import renamed


def say(text: str) -> None:
    """Prints, also where the terminal's encoding lacks a letter of a name or a sentence."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)


__getattr__ = renamed(__name__)
