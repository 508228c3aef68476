import pytest
from transformers import AutoTokenizer, RobertaConfig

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
