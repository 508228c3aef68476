import pickle

import pytest
import torch
from jinja2 import TemplateError
from transformers import GPT2Tokenizer, LlamaTokenizerFast

from mevis_ext.data.multimodal.chat_tokenizer import (
    MISTRAL_CHAT_TEMPLATE,
    MllmTokenizer,
    MLLMTokenizerMixin,
    build_mllm_tokenizer,
    extend_instance_,
)
from tests.support.multimodal import GPT2, golden_cases, shared_tokenizer

LETTERS = {token: index for index, token in enumerate(["<unk>", "<s>", "</s>", *"▁ab[]/INST"])}


@pytest.fixture
def chat():
    return build_mllm_tokenizer(shared_tokenizer(GPT2, "chat"), 4)


def supervised(encoded):
    return [label for label in encoded["labels"].tolist() if label != -100]


@golden_cases("chat_tokenizer")
def test_matches_the_golden_case(inputs, expected):
    plain = shared_tokenizer(inputs["tokenizer"], "chat")
    tokenizer = build_mllm_tokenizer(plain, inputs["num_visual_tokens"], "mistral")
    result = getattr(tokenizer, inputs["call"])(**inputs["args"])
    if isinstance(result, str):
        result = {"text": result}
    assert {value.dtype for value in result.values() if torch.is_tensor(value)} <= {torch.int64}
    assert {k: v.tolist() if torch.is_tensor(v) else v for k, v in result.items()} == expected


def test_template_defaults_to_mistral():
    plain = GPT2Tokenizer()
    assert build_mllm_tokenizer(plain, 7) is plain
    assert type(plain).__name__ == "GPT2Tokenizer"
    assert (plain.chat_template_type, plain.chat_template) == ("mistral", MISTRAL_CHAT_TEMPLATE)
    assert (plain.media_tokens, plain.media_lengths) == ({"<image>": -1}, {"<image>": 7})
    assert plain.pad_token == plain.unk_token
    with pytest.raises(NotImplementedError, match="vicuna"):
        build_mllm_tokenizer(plain, 7, "vicuna")


def test_markers_are_never_supervised(chat):
    encoded = chat.encode_prompt("[INST] one [/INST][INST] two [/INST]yes", None)
    assert supervised(encoded) == [*chat.encode("yes"), chat.eos_token_id]


def test_answer_goes_on_past_an_image(chat):
    encoded = chat.encode_prompt("[INST] q [/INST]this<image> and that", None)
    assert supervised(encoded) == [*chat.encode("this and that"), chat.eos_token_id]
    assert encoded["input_ids"].tolist().count(chat.eos_token_id) == 1


def test_only_an_answer_with_text_is_closed(chat):
    assert chat.encode_prompt("[/INST]<image>", None)["input_ids"][-1] == -1
    closed = chat.encode_prompt("[/INST]it<image>", None)
    assert closed["labels"][-2:].tolist() == [-100, chat.eos_token_id]


def test_answer_that_loses_its_image_is_left_open(chat):
    assert supervised(chat.encode_prompt("[/INST]it<image>", 5)) == chat.encode("it")


def test_empty_prompt_gives_empty_tensors(chat):
    encoded = chat.encode_prompt("", None, no_eos=True)
    assert encoded["seq_length"] == 0
    for key in ("input_ids", "labels", "attention_mask"):
        assert (encoded[key].shape, encoded[key].dtype) == ((0,), torch.int64)


def test_only_none_is_unlimited(chat):
    assert chat.encode_prompt("one two three", 0)["seq_length"] == 1
    assert chat.encode_prompt("one two three", None)["seq_length"] == 3
    assert chat.batch_encode_prompt(["one two"], "max_length", max_length=0)["labels"].shape == (
        1,
        1,
    )


@pytest.mark.parametrize("side", ["left", "right"])
def test_longest_collation_is_capped_at_the_limit(chat, side):
    rows = [chat.encode_prompt(text, None) for text in ("one two three four five", "six")]
    batch = chat.batch_collate_pad(rows, "longest", side, 2)
    assert batch["input_ids"][0].tolist() == chat.encode("one two three")
    assert batch["seq_length"].tolist() == [3, 1]


class Greeting:
    def greet(self):
        return "hello"


def test_extended_tokenizer_survives_pickling():
    tokenizer = build_mllm_tokenizer(LlamaTokenizerFast(vocab=LETTERS), 3)
    extend_instance_(tokenizer, Greeting)
    copy = pickle.loads(pickle.dumps(tokenizer))
    assert type(copy) is type(tokenizer)
    assert copy.greet() == "hello"
    before, after = (each.encode_prompt("<image>[/INST]ab", None) for each in (tokenizer, copy))
    assert after["input_ids"].tolist() == before["input_ids"].tolist()
    assert not isinstance(LlamaTokenizerFast(), MLLMTokenizerMixin)


def test_llama_tokenizer_comes_set_up_and_keeps_that_when_saved(tmp_path):
    assert MllmTokenizer().num_visual_tokens == 361
    MllmTokenizer(2, vocab=LETTERS).save_pretrained(tmp_path)
    tokenizer = pickle.loads(pickle.dumps(MllmTokenizer.from_pretrained(tmp_path)))
    assert isinstance(tokenizer, LlamaTokenizerFast)
    assert tokenizer.encode_prompt("<s><image>a", None)["input_ids"].tolist() == [1, -1, -1, 3, 4]
    assert MllmTokenizer.from_pretrained(tmp_path, num_visual_tokens=5).num_visual_tokens == 5


@pytest.mark.parametrize("roles", [["assistant"], ["user", "user"], ["system", "user"]])
def test_roles_must_alternate(chat, roles):
    with pytest.raises(TemplateError, match="alternate"):
        chat.apply_chat_template([{"role": role, "content": "x"} for role in roles], tokenize=False)


@pytest.mark.parametrize(
    "options",
    [{"padding": "all"}, {"padding_side": "both"}, {"padding": "max_length"}, {"max_length": -1}],
)
def test_other_options_are_refused(chat, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        chat.batch_encode_prompt(["one"], **options)
