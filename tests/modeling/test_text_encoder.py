import pytest
import torch
import transformers as hf

from mevis_ext.common.errors import InputError
from mevis_ext.data.mapper import with_tokens
from mevis_ext.language.cues import Cue
from mevis_ext.language.tokens import TOKENIZER, token_batch
from mevis_ext.modeling.encoders.text import TextEncoder

DISTILBERT = "distilbert/distilbert-base-uncased"
SENTENCES = ["the zebra gallops quickly", "a small brown dog that runs to the left of a van"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5")
    hf.T5Model(hf.T5Config(d_model=16, d_ff=16, num_layers=1, num_heads=2)).save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained("google-t5/t5-small").save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("name", [TOKENIZER, DISTILBERT, "t5"])
def test_an_encoder_gives_its_publishers_features_of_its_own_tokens(name, t5):
    name = t5 if name == "t5" else name
    encoder, published = TextEncoder(name), hf.AutoModelForTextEncoding.from_pretrained(name)
    words = encoder(SENTENCES)
    inputs = hf.AutoTokenizer.from_pretrained(name)(SENTENCES, padding=True, return_tensors="pt")
    assert torch.equal(words.is_padding, inputs["attention_mask"] == 0)
    ours = (words.features * encoder.std + encoder.mean).chunk(2, dim=2)[1]
    theirs = published(**inputs).last_hidden_state
    torch.testing.assert_close(
        ours[~words.is_padding], theirs[~words.is_padding], atol=0.01, rtol=0.01
    )
    assert words.cues[0].unique_consecutive().tolist()[-3:] == [Cue.STATIC, Cue.MOTION, Cue.NONE]


def test_another_encoder_reads_what_the_mappers_tokens_spell(t5):
    mapped = dict(zip(("lang_tokens", "lang_mask"), token_batch(["a dog running"]), strict=True))
    words = TextEncoder(t5)([with_tokens("the cat", mapped), "a dog running"])
    assert torch.equal(*words.features) and torch.equal(*words.cues)


@pytest.mark.parametrize("name", [TOKENIZER, "t5"])
def test_an_encoder_is_saved_and_trained_only_when_it_is_not_frozen(name, t5):
    frozen, free = (TextEncoder(t5 if name == "t5" else name, each) for each in (True, False))
    assert set(frozen.state_dict()) == {"mean", "std"}
    features = free(["a cat"]).features
    torch.testing.assert_close(frozen(["a cat"]).features, features, atol=0.1, rtol=0.01)
    features.sum().backward()
    assert all(parameter.grad is not None for parameter in free.pretrained_parameters())


def test_an_encoder_is_never_given_another_vocabularys_ids(tmp_path):
    hf.BertModel(hf.BertConfig(intermediate_size=16, **SIZES)).save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"vocabulary is missing.*TOKENIZER"):
        TextEncoder(str(tmp_path))
    with pytest.raises(InputError, match=r"knows 30,522 tokens.*has 50,265"):
        TextEncoder(str(tmp_path), tokenizer=TOKENIZER)
    assert TextEncoder(str(tmp_path), tokenizer=DISTILBERT)(["a cat"]).features.shape == (1, 4, 32)


def test_a_model_of_pictures_is_no_text_encoder(tmp_path):
    hf.ViTModel(hf.ViTConfig(intermediate_size=16, **SIZES)).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not for text"):
        TextEncoder(str(tmp_path))
