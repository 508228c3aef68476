import pytest

from mevis_ext.language.requests import Request, read_request


@pytest.mark.parametrize(
    "sentence",
    [
        "Can you segment the red kettle?",
        "Please blur the red kettle, thanks!",
        "I'd like you to cut out the red kettle",
        "'the red kettle'",
        "\u201cTHE RED KETTLE\u201d",
        "Where is the red kettle in this video?",
        "rotoscope the red kettle",
        "rotoscope only the red kettle",
        "zoom in on the red kettle for me",
    ],
)
def test_only_the_description_is_left(sentence):
    assert read_request(sentence) == Request("the red kettle")


@pytest.mark.parametrize(
    "sentence",
    [
        "mask on the table",
        "black dog",
        "man riding the horse",
        "the boy's hat",
        "the girls' ball",
        "man who waves",
        "bear just sitting there",
        "the car that moves, but not to the left",
        "the car going sideways instead of up",
        "the car that is not moving",
        "among the dogs, the small one",
    ],
)
def test_a_description_is_left_as_it_is(sentence):
    assert read_request(sentence) == Request(sentence)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Which dog is on the left?", Request("the dog on the left")),
        ("the dog that's running", Request("the dog that is running")),
        ("Who is waving?", Request("the person waving")),
        ("everyone except the waiter", Request("all the people", "the waiter")),
        ("the dog, not the cat", Request("the dog", "the cat")),
        ("not the cat but the dog", Request("the dog", "the cat")),
        ("all the cars but the red one", Request("all the cars", "the red one")),
        ("El perro negro", Request("el perro negro", is_english=False)),
        ("\u9ed1\u72d7", Request("\u9ed1\u72d7", is_english=False)),
    ],
)
def test_questions_exceptions_and_other_languages(sentence, expected):
    assert read_request(sentence) == expected
