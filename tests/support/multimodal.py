"""Golden cases, test pictures and tokenizers for the multimodal modules."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from transformers import AutoTokenizer

from mevis_ext.common.pretrained import load_pretrained

GOLDEN = Path(__file__).parent.parent / "data" / "multimodal" / "golden"
GPT2 = "openai-community/gpt2"
ROBERTA = "FacebookAI/roberta-base"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def golden_cases(module):
    """Parametrises a test with the `inputs` and `expected` of each case."""
    cases = json.loads((GOLDEN / f"{module}.json").read_text())["cases"]
    params = [pytest.param(case["inputs"], case["expected"], id=case["name"]) for case in cases]
    return pytest.mark.parametrize(("inputs", "expected"), params)


@cache
def shared_tokenizer(name, purpose):
    """Loaded once for each purpose, since each adds tokens of its own."""
    return load_pretrained(AutoTokenizer, name)


def gradient(height, width, a=3, b=5, k=70):
    y, x, c = np.ogrid[:height, :width, :3]
    return ((a * x + b * y + k * c) % 256).astype(np.uint8)


def gradient_image(height, width, mode="RGB", **slopes):
    return Image.fromarray(gradient(height, width, **slopes)).convert(mode)


def save_turned(path, height, width):
    """Stores a picture that is `width` high and `height` wide once its EXIF turn is applied."""
    exif = Image.Exif()
    exif[0x0112] = 6
    gradient_image(height, width).save(path, exif=exif)


def save_truncated(path):
    gradient_image(64, 64).save(path, "JPEG")
    path.write_bytes(path.read_bytes()[:-200])


def assert_matches_floats(tensor, expected):
    assert list(tensor.shape) == expected["shape"]
    assert str(tensor.dtype) == f"torch.{expected['dtype']}"
    assert tensor.double().mean().item() == pytest.approx(expected["mean"], abs=1e-4)
    for index, value in expected["samples"]:
        assert tensor[tuple(index)].item() == pytest.approx(value, abs=1e-4)
    if "row_means" in expected:
        means = tensor.double().flatten(1).mean(1).tolist()
        assert means == pytest.approx(expected["row_means"], abs=1e-4)
