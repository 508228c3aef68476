"""The grammar of space: sides, headings and prepositions."""

import re
from collections.abc import Sequence

from mevis_ext.language.noun_phrases import Word
from mevis_ext.language.parsing.query import Condition, Trait

_PLACES = {"left": Trait.LEFT, "right": Trait.RIGHT}
_HEADINGS = {"left": Trait.GOES_LEFT, "right": Trait.GOES_RIGHT}
_TURNS = {"left": Trait.TURNS_LEFT, "right": Trait.TURNS_RIGHT}
_OTHER_SIDE = {"left": "right", "right": "left"}


def _side(name: str) -> str:
    return (
        rf"(the |its |our |your |a )?(?P<{name}_far>(far|very|extreme|farthest|furthest) )?"
        rf"(?P<{name}>left|right)(?P<{name}_ending> ?most|wards?)?( hand)?"
        r"( (side|direction|corner|edge|end))?( of the (frame|screen|picture|video|image))?"
    )


_BEARING = re.compile(
    rf"(from {_side('origin')} )?(?P<preposition>(to|towards?|from|on|at|in) )?{_side('side')} "
)
_DEPTH = [
    (re.compile(rf"{pattern} "), trait)
    for pattern, trait in (
        (
            r"(closer to|nearer to|towards?|to|at) (us|me|the (camera|viewer|screen))",
            Trait.APPROACHES,
        ),
        (r"away( from (us|me|the (camera|viewer|screen)))?|into the distance", Trait.GOES_AWAY),
        (r"closer|nearer", Trait.APPROACHES),
        (r"upwards?|up|to the top", Trait.GOES_UP),
        (r"downwards?|down|to the bottom", Trait.GOES_DOWN),
    )
]
# The third entry: whether it is too vague to rule anything out.
_PREPOSITIONS = [
    (re.compile(rf"({pattern}) "), trait, is_vague)
    for pattern, trait, is_vague in (
        (r"((to|on|at) the )?left( hand)?( side)? of", Trait.LEFT_OF, False),
        (r"((to|on|at) the )?right( hand)?( side)? of", Trait.RIGHT_OF, False),
        (r"in front of|ahead of", Trait.AHEAD_OF, False),
        (r"behind|after", Trait.BEHIND, False),
        (r"between|in between|in the middle of", Trait.BETWEEN, False),
        (r"on top of|on the back of|atop|on|onto", Trait.ON, False),
        (r"above", Trait.ABOVE, False),
        (r"below|under|underneath|beneath", Trait.BELOW, False),
        (
            r"(next|close|closest|nearest|adjacent) to|beside|near|alongside|without",
            Trait.BESIDE,
            False,
        ),
        (r"away from", Trait.GOES_FROM, False),
        (r"towards?|closer to", Trait.GOES_TO, False),
        (r"with|by|in|inside|against|over|at|to|into|around|past", Trait.BESIDE, True),
    )
]
_LONGEST = 16


def read_bearing(
    words: Sequence[Word], index: int, action: Trait | None
) -> tuple[Condition, int] | None:
    """Reads a side or a heading, such as "on the far left" or "towards the camera".

    Args:
        action: What the verb before it speaks of, if it is known.

    Returns:
        The condition, and how many words say it.
    """
    text = _text(words, index)
    travels = action not in (None, Trait.STILL)
    if match := _BEARING.match(text):
        said, side = match[0].strip(), match["side"]
        preposition, ending = (match["preposition"] or "").strip(), match["side_ending"] or ""
        if preposition == "from" and travels and not match["origin"]:
            side = _OTHER_SIDE[side]
        is_heading = (
            bool(match["origin"] and preposition)
            or ending.startswith("ward")
            or preposition.startswith("toward")
            or (travels and preposition in ("", "to", "from"))
            or (action is None and preposition == "to" and _has_verb(words[:index]))
        )
        headings = _TURNS if action is Trait.TURNS else _HEADINGS
        trait = (headings if is_heading else _PLACES)[side]
        is_extreme = bool(match["side_far"]) or ending.endswith("most") or preposition == "from"
        return Condition(trait, said, is_extreme=is_extreme), len(said.split())
    if not travels:
        return None
    for pattern, trait in _DEPTH:
        if match := pattern.match(text):
            said = match[0].strip()
            # One who walks down the road need not go down the picture, nor one who jumps up.
            around = [word.text for word in words[max(0, index - 1) : index + 2]]
            is_plain = action is Trait.MOVING and around[-1] == said and "and" not in around
            is_hint = said in ("up", "down") and not is_plain
            return Condition(trait, said, is_hint=is_hint), len(said.split())
    return None


def read_preposition(words: Sequence[Word], index: int) -> tuple[Trait, int, bool] | None:
    """Returns: the relation to whatever follows, in how many words, and whether it is vague."""
    text = _text(words, index)
    for pattern, trait, is_vague in _PREPOSITIONS:
        if match := pattern.match(text):
            return trait, len(match[0].split()), is_vague
    return None


def _text(words: Sequence[Word], index: int) -> str:
    return "".join(f"{word.text} " for word in words[index : index + _LONGEST])


def _has_verb(words: Sequence[Word]) -> bool:
    return any(word.tag.startswith("VB") and word.lemma != "be" for word in words)
