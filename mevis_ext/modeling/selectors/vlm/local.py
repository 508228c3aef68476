"""A `transformers` model in this process."""

import threading
from collections.abc import Sequence
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained, loading, quietly
from mevis_ext.modeling.encoders.runtime import PublicModel, has_bfloat16
from mevis_ext.modeling.selectors.vlm.chat import Message, MessagePart, Reply

_MAX_NEW_TOKENS = 1024
_SMALL = 3e9  # Parameters.


class LocalVlm(PublicModel):
    def __init__(self, name: str, runtime: str = "pytorch") -> None:
        try:
            super().__init__(name, self._load_model, runtime)
        except InputError as error:
            raise InputError(f"{error} For a server's model, give --vlm-url too.") from error
        self._lock = threading.Lock()

    @property
    def is_converted(self) -> bool:
        return False

    @property
    def identity(self) -> Any:
        return self.digest

    @cached_property
    def is_small(self) -> bool:
        return self.facts(_parameters) < _SMALL

    def fetch(self) -> None:
        """Without loading it, as a login node may lack the memory."""
        from huggingface_hub import snapshot_download

        if not Path(self.name).expanduser().is_dir():
            with loading(self.name):
                files = ["*.json", "*.txt", "*.model", "*.jinja", "*.safetensors"]
                folder = Path(snapshot_download(self.name, allow_patterns=files))
                if not any(folder.glob("*.safetensors")):
                    snapshot_download(self.name, allow_patterns=["*.bin"])

    def check(self, pictures: Sequence[bytes], is_yes_or_no: bool) -> None:
        """It is loaded only once a reply is missing from the cache."""

    @torch.no_grad()
    def reply(self, messages: Sequence[Message], is_yes_or_no: bool) -> Reply:
        given = [{"role": m.role, "content": list(map(_content, m.parts))} for m in messages]
        with self._lock, quietly():
            model, processor = self.module, self._processor
            inputs = processor.apply_chat_template(
                given,
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(self.device, model.dtype)
            output = model.generate(
                **inputs,
                max_new_tokens=1 if is_yes_or_no else _MAX_NEW_TOKENS,
                do_sample=False,
                output_logits=is_yes_or_no,
                return_dict_in_generate=True,
            )
            read, odds = inputs["input_ids"].shape[1], None
            written = output.sequences[0, read:]
            if is_yes_or_no:
                yes, no = (output.logits[0][0, self._ids(x)].logsumexp(0) for x in ("yes", "no"))
                odds = float(yes - no)
            return Reply(
                processor.decode(written, skip_special_tokens=True), odds, read, len(written)
            )

    def _ids(self, word: str) -> list[int]:
        spellings = (space + each for space in ("", " ") for each in (word, word.title()))
        encode = partial(self._processor.tokenizer.encode, add_special_tokens=False)
        return sorted({ids[0] for ids in map(encode, spellings) if len(ids) == 1})

    def _load_model(self) -> Any:
        from transformers import AutoModelForImageTextToText

        dtype: Any = torch.float32
        if self.runtime == "auto" and self.device.type == "cuda":
            dtype = "auto" if has_bfloat16("cuda") else torch.float16
        return load_pretrained(AutoModelForImageTextToText, self.name, dtype=dtype)

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoProcessor

        processor = load_pretrained(AutoProcessor, self.name)
        # SmolVLM would enlarge each of our small pictures, and read it in 17 pieces.
        processor.image_processor.do_image_splitting = False
        return processor


def _parameters(model: LocalVlm) -> int:
    """From the config alone."""
    from transformers import AutoConfig, AutoModelForImageTextToText

    with torch.device("meta"):
        empty = AutoModelForImageTextToText.from_config(load_pretrained(AutoConfig, model.name))
    return sum(each.numel() for each in empty.parameters())


def _content(part: MessagePart) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "image": Image.open(BytesIO(part)).convert("RGB")}
