"""The shipped tagger, and the query that is put together from its tags."""

import pytest

from mevis_ext.config import load_config
from mevis_ext.language.query import Kind, Phase, Trait
from mevis_ext.modeling.reader import Reader


@pytest.fixture(scope="module")
def read():
    return Reader(load_config("zero_shot")).read


@pytest.mark.parametrize(
    ("sentence", "subjects"),
    [
        ("The man riding a horse.", [("man", 1)]),
        ("Horse the man is riding", [("horse", 1)]),
        ("Ball in the boy's hand", [("ball", 1)]),
        ("bear walking to the left", [("bear", 1)]),
        ("a black and white dog", [("dog", 1)]),
        ("the man's dog", [("dog", 1)]),
        ("the girls' ball", [("ball", 1)]),
        ("mask on the table", [("mask", 1)]),
        ("the driver of the first car", [("person", 1)]),
        ("the smaller of the two planes", [("plane", 1)]),
        ("a pair of geese", [("goose", 2)]),
        ("a herd of elephants", [("elephant", None)]),
        ("3 people standing", [("person", 3)]),
        ("the hot dogs", [("hot dog", None)]),
        ("the horse and the bike racing leftward", [("horse", 1), ("bike", 1)]),
        ("the dog between the cat and the horse", [("dog", 1)]),
        ("Among the giraffes, the one on the right", [("giraffe", 1)]),
        ("Inside the cage, two birds are hopping", [("bird", 2)]),
        ("a mallard paddling in a pond", [("mallard", 1)]),
        ("blur everyone's face", [("face", None)]),
        ("the face of each person", [("face", None)]),
        ("the tall building on the left", [("building", 1)]),
        ("Who is waving?", [("person", 1)]),
        ("red shirt on left", [("person", 1)]),
        ("the red shirt", [("shirt", 1)]),
        ("moving left", [("", 1)]),
    ],
)
def test_finds_the_noun_and_its_number(read, sentence, subjects):
    assert [(each.noun, each.count) for each in read(sentence).subjects] == subjects


@pytest.mark.parametrize(
    "sentence",
    [
        "Can you segment the red kettle?",
        "Please blur the red kettle, thanks!",
        "I'd like you to cut out the red kettle",
        "'the red kettle'",
        "\u201cTHE RED KETTLE\u201d",
        "Where is the red kettle in this video?",
        "rotoscope only the red kettle",
        "zoom in on the red kettle for me",
    ],
)
def test_only_the_description_is_left(read, sentence):
    assert read(sentence) == read("the red kettle")
    assert read(sentence).subjects[0].text == "the red kettle"


@pytest.mark.parametrize(
    ("sentence", "traits"),
    [
        ("the middle-aged man", []),
        ("the short-haired dog", []),
        ("the right-facing bird", []),
        ("the dog on its back", []),
        ("the top-left fish", ["TOP", "LEFTMOST"]),
        ("the man at the back", ["BACK"]),
        ("the stationary motorcycle", ["STILL"]),
        ("parked white car", ["STILL", "COLOR"]),
        ("the rabbit in the leftmost cage", ["LEFTMOST"]),
        ("the cyclist in the lead position", ["FIRST"]),
        ("the first car to go left", ["EARLIER", "LEFT"]),
        ("Which dog is on the left?", ["LEFTMOST"]),
    ],
)
def test_finds_what_is_said_of_it(read, sentence, traits):
    (subject,) = read(sentence).subjects
    assert [x.trait.name for x in subject.conditions if x.trait is not Trait.LOOKS] == traits


def test_reads_denial_order_phase_and_rank(read):
    def conditions(sentence):
        return read(sentence).subjects[0].conditions

    assert conditions("the car that isn't moving")[0].is_negated
    steps = {x.trait: x.step for x in conditions("the car that stops after turning left")}
    assert steps == {Trait.STOPS: 2, Trait.TURNS_LEFT: 1}
    assert conditions("the cat heading left at the end")[0].phase is Phase.LATE
    assert conditions("the third sheep from the left")[0].skip == 2


def test_another_object_has_conditions_of_its_own(read):
    (relation,) = read("the dog behind the parked car").subjects[0].conditions
    other = relation.other
    assert (relation.trait, other.noun, other.kind) == (Trait.BEHIND, "car", Kind.VEHICLE)
    assert [each.trait for each in other.conditions] == [Trait.STILL]


def test_what_is_excepted_is_a_subject_apart(read):
    query = read("everyone except the waiter")
    assert query.subjects[0].is_all and [each.word for each in query.excluded] == ["waiter"]


@pytest.mark.parametrize("sentence", ["El perro negro", "\u9ed1\u72d7", "die rote Tasche"])
def test_another_language_is_not_parsed(read, sentence):
    assert not read(sentence).is_english


def test_a_detector_is_told_subjects_and_objects_but_not_scenery(read):
    assert read("two pandas pushing a barrel across the road").nouns == {"panda", "barrel"}
