"""Loading public models, quietly and with one clear message on failure."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mevis_ext.common.errors import InputError

# Sound checkpoints lack these: a pooler, a token for masked training and Swin's last norm, which
# nothing here reads, and the norms that a backbone adds to a classifier, which start unscaled.
_MAY_BE_MISSING = re.compile(r"\b(pooler|mask_token|swin\.layernorm|hidden_states_norms)\b")


@contextmanager
def quietly() -> Iterator[None]:
    """Hides the warnings of `transformers`."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    # Only a bar for reading weights from disk is hidden: downloads keep theirs.
    logging.set_verbosity_error()
    previous_hook = logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **{**kwargs, "disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(previous_hook)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Wraps any code that fetches or opens the model `name`, a hub id or a folder."""
    try:
        with quietly():
            yield
    except InputError:
        raise
    except Exception as error:  # The hub, HTTP and safetensors errors share no base class.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(
            f"cannot load the model {name!r}. It must be a Hugging Face model that this machine "
            f"can download, or a folder that holds one. Cause: {cause}"
        ) from error


def load_pretrained(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained(name)`. A copy on disk is used without asking the network.

    A model comes in float32 unless `dtype` is given, and is refused if its files lack weights.
    """
    if not hasattr(kind, "from_config") and not hasattr(kind, "base_model_prefix"):
        return _from_pretrained(kind, name, options)  # A config, a tokenizer or a processor.
    options = {"dtype": "float32", **options, "output_loading_info": True}
    model, report = _from_pretrained(kind, name, options)
    if missing := sorted(key for key in report["missing_keys"] if not _MAY_BE_MISSING.search(key)):
        raise InputError(
            f"the model {name!r} is not a whole {type(model).__name__}: its files lack "
            f"{len(missing)} of the weights, such as {missing[0]}, which would be left random."
        )
    return model


def model_folder(name: str) -> Path:
    """Where a model's files are, found without importing `transformers`, which takes seconds."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if (folder := Path(name).expanduser()).is_dir():
        return folder
    with suppress(ValueError):
        if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
            return Path(config).parent
    with loading(name):
        return Path(hf_hub_download(name, "config.json")).parent


def optional_json(name: str, path: str, *, may_be_out_of_reach: bool = False) -> Any:
    """The content of one of a model's JSON files, downloaded if need be. {} if it has none."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, RemoteEntryNotFoundError

    lacking = EntryNotFoundError if may_be_out_of_reach else RemoteEntryNotFoundError
    with loading(name), suppress(lacking):
        if (folder := Path(name).expanduser()).is_dir():
            file = (folder / path).is_file() and str(folder / path)
        else:  # The cache also knows of files that the hub lacks, and then gives no path.
            file = try_to_load_from_cache(name, path) or hf_hub_download(name, path)
        if isinstance(file, str):
            return json.loads(Path(file).read_bytes())
    return {}


def _from_pretrained(kind: Any, name: str, options: dict[str, Any]) -> Any:
    with loading(name):
        with suppress(Exception):
            return _whole(kind.from_pretrained(name, local_files_only=True, **options))
        return _whole(kind.from_pretrained(name, **options))


def _whole(loaded: Any) -> Any:
    # Given a model's config but no vocabulary file, `transformers` makes an empty tokenizer.
    tokenizer = getattr(loaded, "tokenizer", loaded)
    if hasattr(tokenizer, "get_vocab") and set(tokenizer.get_vocab()) <= {
        *tokenizer.all_special_tokens,
        *tokenizer.get_added_vocab(),
    }:
        raise FileNotFoundError("its tokenizer's vocabulary is missing")
    return loaded
