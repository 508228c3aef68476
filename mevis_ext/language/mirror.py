"""Rewriting a sentence for a mirrored video.

It runs in data-loader workers, so it reads neighbouring words rather than loading a parser.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import dropwhile


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _both_ways(*pairs: str) -> dict[str, str]:
    return {a: b for pair in pairs for a, b in (pair.split("/"), pair.split("/")[::-1])}


_WORD = re.compile(r"(?:counter|anti)[- ]?clock[- ]?wise|clock[- ]wise|[a-z']+|[^\sa-z'-]", re.I)
_SIDE = re.compile(r"(left|right)(wards?|wardly|most|hand(?:ed)?|side|'s)")
_SIDES = _both_ways("left/right")
_HEIGHTS = _both_ways(
    "upward/downward", "upwards/downwards", "topmost/bottommost", "uppermost/lowermost",
    "above/below", "up/down", "top/bottom", "upper/lower",
)  # fmt: skip

# A side or height follows these: "on the left", "its left", "far left".
_BEFORE_PLACE = _words(
    "the a its his her their my our your to from on at toward towards far farthest furthest "
    "further farther extreme most distant upper lower"
)
# And it may follow these, "top left", unless they end a phrase: "the cow in front left the pen".
_REGIONS = _words("top bottom front rear hind middle center centre")
# And precedes these: "left side".
_AFTER_PLACE = _words("side sides hand handed most corner edge half hind lane direction ward wards")
# Verbs that take a direction, in any of their forms.
_TRAVEL = re.compile(
    r"(?:mov|go|turn|head|walk|run|fl[yi]|swim|driv|rid|fac|look|jump|hop|roll|slid|drift|veer|"
    r"shift|crawl|skat|sail|travel|step|lean|point|swerv|glid|rac|circl|gallop|rush|dash|float|"
    r"swing|spin|rotat|steer|cycl|ski|trott?|bounc|climb|div)(?:e|.?ed|.?ing|e?s)?|"
    r"went|ran|flew|swam|drove|rode|slowly|quickly|slightly|straight|diagonally|sharply"
)
_OBJECT = _words("the a an his her its their it him them this that these those")
_LEFT_AS_VERB = _OBJECT | _words("alone behind")
# "Right" before these means "directly".
_RIGHT_AS_ADVERB = _words(
    "behind after before next beside above below under underneath beneath in into at on onto "
    "away now here there by through over past up down outside inside between near across back "
    "ahead against along alongside opposite where when as atop around round off out from"
)
_RIGHT_AS_CORRECT = _words("time moment way angle angles place thing")
_LINKS = _words("and or then to")
_POSTURE = re.compile(r"(?:stand|sit|ly|lie|lay|park|stop|stay|rest)\w*|stood|sat|is|are|was|were")
# These change with the mirror, but have no opposite that is safe to put in.
_UNSURE_SIDEWAYS = re.compile(
    r"(?:north|south)?(?:east|west)(?:wards?|ern|bound)?|o'clock|(?:left|right)(?!over)\w+"
)
_UNSURE_UPRIGHT = re.compile(
    r"(?:north|south)\w*|o'clock|under(?:neath)?|over(?:head)?|beneath|atop|upside|"
    r"(?:up|down)(?:hill|stairs)|(?:high|low)(?:er|est)?|rose|fell|sank|"
    r"(?:ris|fall|ascend|descend|climb|drop|sink|div|land|lift|rais|lower)(?:e|.?ed|.?ing|e?s|en)?"
)

# Takes a word and its neighbours. Gives its mirror image, or None when unsure.
_Rule = Callable[[list[str], int], str | None]


@lru_cache(maxsize=4096)
def mirror_sentence(sentence: str, horizontal: bool = True, vertical: bool = False) -> str | None:
    """The sentence that holds after the given flips, or None when that is not certain."""
    mirrored: str | None = sentence
    for wanted, rule in ((horizontal, _mirror_sideways), (vertical, _mirror_upright)):
        if wanted and mirrored is not None:
            mirrored = _rewrite(mirrored, rule)
    return mirrored


def _rewrite(sentence: str, rule: _Rule) -> str | None:
    matches = list(_WORD.finditer(sentence))
    # Two blanks at the end serve as neighbours on both sides, through negative indices.
    words = [match.group().lower() for match in matches] + ["", ""]
    for index in reversed(range(len(matches))):
        word, (start, end) = words[index], matches[index].span()
        if re.search(r"clock[- ]?wise", word):
            mirrored: str | None = "counterclockwise" if word.startswith("clock") else "clockwise"
        else:
            mirrored = rule(words, index)
        if mirrored is None:
            return None
        if mirrored != word:
            sentence = sentence[:start] + mirrored + sentence[end:]
    return sentence


def _mirror_sideways(words: list[str], index: int) -> str | None:
    before, word, after = words[index - 1], words[index], words[index + 1]
    if compound := _SIDE.fullmatch(word):
        return _SIDES[compound[1]] + compound[2]
    if word not in _SIDES:
        return None if _UNSURE_SIDEWAYS.fullmatch(word) else word
    if word == "right" and after in _RIGHT_AS_CORRECT:
        return None
    if before in _BEFORE_PLACE or after in _AFTER_PLACE:
        return _SIDES[word]
    travels = bool(_TRAVEL.fullmatch(before))
    if word == "left" and after in _LEFT_AS_VERB and not travels:
        return None if before in _REGIONS else word
    if word == "right" and after in _RIGHT_AS_ADVERB:
        # "Walking right behind the car" can be read both ways.
        open_ended = travels or before in _LINKS | _REGIONS or before.endswith("ing")
        return None if open_ended and not _POSTURE.fullmatch(before) else word
    paired = any(
        next(dropwhile(_LINKS.__contains__, side), "") == _SIDES[word]
        for side in (words[:index][::-1], words[index + 1 :])
    )
    # Unlike "left", "right" is no verb, so it is a side where nothing follows for it to stress.
    is_last = word == "right" and not after.isalpha() and before not in ("all", "just")
    is_side = travels or paired or is_last or index == 0 or before in _REGIONS
    return _SIDES[word] if is_side else None


def _mirror_upright(words: list[str], index: int) -> str | None:
    before, word, after = words[index - 1], words[index], words[index + 1]
    if word in ("up", "down"):
        paired = before in _LINKS and words[index - 2] == _HEIGHTS[word]
        # "Lying down" and "picks up" are no directions, and "walks down the road" may be level.
        is_direction = (paired or _TRAVEL.fullmatch(before)) and after not in _OBJECT | {"to"}
        return _HEIGHTS[word] if is_direction else None
    if word in ("top", "bottom", "upper", "lower"):
        is_place = before in ("the", "to", "from") or after in _AFTER_PLACE or after in _SIDES
        return _HEIGHTS[word] if is_place else None
    return _HEIGHTS.get(word, None if _UNSURE_UPRIGHT.fullmatch(word) else word)
