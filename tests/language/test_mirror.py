import pytest

from mevis_ext.language.cues import Cue, token_cues
from mevis_ext.language.mirror import mirror_sentence


@pytest.mark.parametrize(
    ("sentence", "mirrored"),
    [
        ("car going from left to right.", "car going from right to left."),
        ("the bird hopping leftwards", "the bird hopping rightwards"),
        ("leftmost cow on the left-hand side", "rightmost cow on the right-hand side"),
        ("the bear on the left's cub", "the bear on the right's cub"),
        ("the bird at the top left", "the bird at the top right"),
        ("left giraffe", "right giraffe"),
        ("dog that turns left, then runs right", "dog that turns right, then runs left"),
        ("fish swaying left and right", "fish swaying right and left"),
        ("ball rolling right and then left", "ball rolling left and then right"),
        ("horse circling clockwise", "horse circling counterclockwise"),
        ("the man on the right behind the car", "the man on the left behind the car"),
        ("he left the room to the left", "he left the room to the right"),
    ],
)
def test_a_flip_swaps_left_and_right(sentence, mirrored):
    assert mirror_sentence(sentence) == mirrored
    assert mirror_sentence(mirrored) == sentence


@pytest.mark.parametrize("word", ["anticlockwise", "counter-clockwise", "anti clockwise"])
def test_every_spelling_of_counterclockwise_turns_round(word):
    assert mirror_sentence(f"spinning {word}") == "spinning clockwise"


@pytest.mark.parametrize(
    "sentence",
    [
        "the bright upright lamp",
        "the dog right behind the man",
        "the boy standing right next to her",
        "the woman who left the room",
        "leftover food",
        "the car right ahead of the bus",
        "the cat right where it began",
    ],
)
def test_other_uses_of_the_words_stay(sentence):
    assert mirror_sentence(sentence) == sentence


@pytest.mark.parametrize(
    "sentence",
    [
        "it got up and left",
        "man walking right behind her",
        "boat heading east",
        "the sheep in the middle right behind the dog",
        "the cow in front left the pen",
        "a leftish lean",
    ],
)
def test_doubt_forbids_the_flip(sentence):
    assert mirror_sentence(sentence) is None


@pytest.mark.parametrize(
    ("sentence", "mirrored"),
    [
        ("fish swimming up to the left", None),
        ("fish moving up and down at the top left", "fish moving down and up at the bottom left"),
        ("bird flying upwards above the tree", "bird flying downwards below the tree"),
        ("the cat lying down", None),
        ("the ball that falls", None),
        ("the upright post", "the upright post"),
    ],
)
def test_a_vertical_flip_swaps_up_and_down(sentence, mirrored):
    assert mirror_sentence(sentence, horizontal=False, vertical=True) == mirrored


def test_looks_and_motion_are_told_apart():
    none, static, motion = Cue
    expected = (none, none, static, static, motion, motion, static, none, motion, none)
    assert token_cues("the brown dog runs quickly to the left") == expected
