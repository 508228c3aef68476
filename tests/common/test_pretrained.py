import pytest
import torch
from transformers import (
    AutoModel,
    AutoTokenizer,
    BertConfig,
    BertForMaskedLM,
    BertModel,
    RobertaConfig,
)

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained


def test_a_tokenizer_without_its_vocabulary_is_refused(tmp_path):
    RobertaConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="vocabulary is missing"):
        load_pretrained(AutoTokenizer, str(tmp_path))


def test_a_cache_that_holds_only_the_config_gets_the_vocabulary_too(tmp_path):
    name = "FacebookAI/roberta-base"
    RobertaConfig.from_pretrained(name, cache_dir=tmp_path)
    assert len(load_pretrained(AutoTokenizer, name, cache_dir=tmp_path)) == 50265


def tiny_bert(kind=BertModel):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    return kind(BertConfig(vocab_size=9, num_hidden_layers=1, **sizes))


@pytest.mark.parametrize("kind", [AutoModel, BertModel])
def test_a_model_whose_files_lack_weights_is_refused(tmp_path, kind):
    model = tiny_bert()
    model.config.num_hidden_layers = 2
    model.save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"lack 16 of the weights, such as encoder\.layer\.1\."):
        load_pretrained(kind, str(tmp_path))


def test_a_pooler_may_be_missing_and_a_head_may_be_left_over(tmp_path):
    saved = tiny_bert(BertForMaskedLM)
    saved.save_pretrained(tmp_path)
    loaded = load_pretrained(AutoModel, str(tmp_path))
    assert all(map(torch.equal, loaded.encoder.parameters(), saved.bert.encoder.parameters()))


@pytest.mark.parametrize("kind", [AutoModel, BertModel])
def test_a_model_comes_in_float32_however_it_was_saved(tmp_path, kind):
    tiny_bert().bfloat16().save_pretrained(tmp_path)
    assert load_pretrained(kind, str(tmp_path)).dtype == torch.float32
    assert load_pretrained(kind, str(tmp_path), dtype="auto").dtype == torch.bfloat16
