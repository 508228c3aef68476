"""The one spaCy pipeline."""

from functools import cache
from typing import Any

from mevis_ext.common.errors import InputError

SPACY_MODEL = "en_core_web_sm"


@cache
def english() -> Any:
    """spaCy's small English pipeline, without named entities."""
    import spacy  # It takes seconds, and data loading never needs it.

    if spacy.util.is_package(SPACY_MODEL):
        return spacy.load(SPACY_MODEL, exclude=["ner"])
    # The model is not on PyPI, so `pip install` leaves it out. Its makers keep it on the hub too.
    from huggingface_hub import snapshot_download

    try:
        return spacy.load(snapshot_download(f"spacy/{SPACY_MODEL}"), exclude=["ner"])
    except Exception as error:  # The hub's errors share no base class.
        raise InputError(
            f"spaCy's English model is missing. Install it: python -m spacy download {SPACY_MODEL}"
        ) from error
