import re

from benchmarks.look_alikes import scenes


def test_no_held_out_sentence_repeats_a_tuning_one():
    wordings = {"held_out": set(), "sentences": set()}
    for *_, questions in scenes():
        for name, _, text in questions:
            words = re.findall(r"[a-z']+", text.lower())
            wordings[name].add(tuple(each for each in words if each not in ("a", "an", "the")))
    assert wordings["held_out"] and not wordings["held_out"] & wordings["sentences"]
