"""The tokenizer that the describer shares with all its data."""

from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.data.multimodal import caption_dataset, molmo_processor

# Added whichever format is used, so that a model trained on one can go on with another.
_IMAGE_TOKENS = [
    caption_dataset.DEFAULT_IMAGE_PATCH_TOKEN,
    caption_dataset.DEFAULT_IM_START_TOKEN,
    caption_dataset.DEFAULT_IM_END_TOKEN,
    *molmo_processor.EXTRA_TOKENS,
]


def build_tokenizer(language_model: str) -> Any:
    """The model's own tokenizer or, for an empty name, one of bytes; with the images' tokens."""
    tokenizer = load_pretrained(AutoTokenizer, language_model) if language_model else _of_bytes()
    if tokenizer.eos_token_id is None:
        raise InputError(f"the tokenizer of {language_model!r} has no token to end a sentence.")
    tokenizer.add_tokens(_IMAGE_TOKENS, special_tokens=True)
    return tokenizer


def _of_bytes() -> PreTrainedTokenizerFast:
    tokens = ["<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    backend = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")
