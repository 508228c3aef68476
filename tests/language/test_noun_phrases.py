import pytest

from mevis_ext.language.noun_phrases import find_subjects, nouns_of


@pytest.mark.parametrize(
    ("sentence", "subjects"),
    [
        ("The man riding a horse.", [("man", 1)]),
        ("bear walking to the left", [("bear", 1)]),
        ("a black and white dog", [("dog", 1)]),
        ("the man's dog", [("dog", 1)]),
        ("the driver of the first car", [("driver", 1)]),
        ("the smaller of the two planes", [("plane", 1)]),
        ("a pair of geese", [("goose", 2)]),
        ("a herd of elephants", [("elephant", None)]),
        ("3 people standing", [("person", 3)]),
        ("the hot dogs", [("hot dog", None)]),
        ("the rider and the bike racing leftward", [("rider", 1), ("bike", 1)]),
        ("the dog between the cat and the horse", [("dog", 1)]),
        ("Among the giraffes, the one on the right", [("giraffe", 1)]),
        ("Inside the cage, two birds are hopping", [("bird", 2)]),
        ("Please find the truck", [("truck", 1)]),
        ("a mallard paddling in a pond", [("mallard", 1)]),
        ("the tall building on the left", [("building", 1)]),
        ("the metal ring", [("metal ring", 1)]),
        ("moving left", [("", 1)]),
    ],
)
def test_finds_the_noun_and_its_number(sentence, subjects):
    assert [(phrase.noun, phrase.count) for phrase, _ in find_subjects(sentence)] == subjects


def test_a_detector_is_told_subjects_and_objects_but_not_scenery():
    assert nouns_of("two pandas pushing a barrel across the road") == ["panda", "barrel"]
