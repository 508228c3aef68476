"""Messages without the paths and ids that only the program knows."""

import logging
import re

from mevis_ext.common.errors import explanation

logger = logging.getLogger(__name__)

_FOLDERS = re.compile(r"(?<![\w:/])/(?:[^\s/]+/)+")
# A candidate keeps its number, as reasons name it. Longer ids, such as a part's, are codes.
_CODE = re.compile(r" (\d{5,})\b")


def explain(error: Exception) -> str:
    """The user knows a file by its name alone."""
    if (message := explanation(error)) is None:
        logger.error("the demo failed", exc_info=error)
        return "Error: that failed unexpectedly. The terminal that runs the demo says more."
    return f"Error: {_FOLDERS.sub('', message)}"


def number_of(id: int) -> int | None:
    return None if _CODE.match(f" {id}") else id


def without_codes(text: str, sentence: str = "") -> str:
    """A number that is quoted from the sentence stays."""
    return _CODE.sub(lambda found: found[0] if found[1] in sentence else "", text)
