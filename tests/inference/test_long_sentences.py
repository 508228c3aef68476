import pytest

from mevis_ext import Predictor
from mevis_ext.config import load_config
from mevis_ext.inference.long_sentences import TOO_LONG, with_unread_words
from mevis_ext.modeling.selectors import EvidenceSelector, MotionSelector, RuleSelector
from mevis_ext.structures.results import Answer
from tests.support.color_stages import COLOR_STAGES, square_frames
from tests.support.media import write_folder

LONG = "the red square " + "that is over there and " * 50 + "not the Zebra"


def test_an_answer_lists_the_words_that_were_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(RuleSelector, "needs", frozenset())
    predictor = Predictor(overrides=[*COLOR_STAGES, "MODEL.SELECTOR.NAME", "RuleSelector"])
    video = write_folder(tmp_path / "a", square_frames(2))
    short, long = predictor.segment(video, ["the red square", LONG]).answers
    assert TOO_LONG not in short.reasons and TOO_LONG in long.reasons
    assert long.sentence == LONG and long.unused_words[-1].split() == LONG.lower().split()[48:]


@pytest.mark.parametrize(
    ("kind", "config", "short", "long"),
    [
        (MotionSelector, "quickstart", "the café's red square.", LONG),
        (EvidenceSelector, "zero_shot", "左边的红色汽车。", "左边的红色汽车" * 30 + "zebra"),
    ],
    ids=["trained", "another language"],
)
def test_so_it_does_where_the_limit_is_in_tokens(kind, config, short, long):
    selector = kind(load_config(config), embedding_dim=8)
    assert with_unread_words(Answer(short, ()), selector) == Answer(short, ())
    assert str(with_unread_words(Answer(long, ()), selector)).endswith("zebra")
