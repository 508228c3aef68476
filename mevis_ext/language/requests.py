"""From what people type to what they describe: "Could you blur the man?" is "the man"."""

import re
import unicodedata
from dataclasses import dataclass

from mevis_ext.language.parser import english

_DETERMINER = (
    r"(?:the|an?|all|both|every\w*|each|any\w*|some\w*|th[eo]se|this|his|her|its|their|my|our|"
    r"who\w*|what\w*)\b"
)
_COURTESY = re.compile(
    r"^(?:please|pls|kindly|hi|hey|hello|ok|okay|now|just|only|let'?s|try to|help me(?: to)?|"
    r"(?:can|could|would|will) (?:you|we|i)|do you see|i(?:'m| am) looking for|"
    r"(?:i(?:'d| would) like|(?:i|we) (?:want|need))(?: you)?(?: to)?)\b[ ,]*"
    r"|[ ,]*\b(?:please|thanks|thank you|for me|"
    r"(?:in|from|throughout) (?:the|this|my) (?:video|clip|footage|scene|image|picture|photo))$"
)
# Any verb is known by the determiner after it. These are known without one too: "blur faces".
_COMMAND = re.compile(
    r"^(?:segment|find|select|highlight|show|blur|pixelate|remove|hide|isolate|outline|locate|"
    r"detect|identify|extract|erase|follow|focus|zoom|look(?= for| at)|point(?= to| at| out)|"
    r"black(?= out)|(?:track|mask|mark|cut|crop|pick|get|give)"
    r"(?! (?:on|in|of|with|that|at|\w+ing)\b))"
    r"(?: (?:me|us|out|in|on|for|at|to|around))* "
)
_QUESTIONS = (
    (r"(?:where(?:'s| is| are)|(?:is|are) there|there(?:'s| is| are))(?: any)? (.*)", r"\1"),
    (
        r"(?:who|what|which one|which)(?:'s| is| are) (the \w+ (?:\w+ing|in|with|on) .*|the \w+)",
        r"\1",
    ),
    (r"what (?:is|are) (.*) (?:holding|carrying)", r"the thing held by \1"),
    (r"which (?:one )?of the (.*?) (?:is|are) (.*)", r"among the \1, the one \2"),
    (r"who(?:'s| is| are)? (.*)", r"the person \1"),
    (r"what(?:'s| is| are) (.*)", r"the thing \1"),
    (r"(?:which|what) (?:is|are) (.*)", r"the one \1"),
    (r"(?:which|what) (.*?) (?:is|are) (.*)", r"the \1 \2"),
    (r"(?:which|what) (.*)", r"the \1"),
)
_EXCEPT = re.compile(
    r",? (?:except(?: for)?|excluding|apart from|other than|"
    # Before a way, these deny a motion: "moving, but not to the left".
    r"(?:instead of|rather than|but not)(?! (?:to|up|down|\w+wards?)\b| (?:left|right)$)|"
    r"(?:and )?not(?= the | an? | h[ei][rs] | its )|but(?= the \w+(?: \w+)?$)) "
)
_WHOEVER = r"\b(?:every|any)(?:one|body)\b"
_FOREIGN_ARTICLE = re.compile(
    r"(?:d(?:er|ie|as|e)|eine?|l[aeo]s?|une?|des|el|una|il|gli|os?|uma?|het|een|en|ett|bir) |l'"
)
_SHARED_WORDS = {"a", "i", "in", "am", "an", "as", "do", "no", "on", "to", "me", "so", "us"}


@dataclass(frozen=True)
class Request:
    """Attributes: excluded: describes what must be left out, if anything."""

    text: str
    excluded: str = ""
    is_english: bool = True


def read_request(sentence: str) -> Request:
    text = unicodedata.normalize("NFKC", sentence).lower().replace("\u2019", "'")
    # An apostrophe inside a word or after a plural is no quotation mark.
    text = re.sub(r"(?<!\w)'(.+?)'(?!\w)", r"\1", text)
    text = "".join(" " if _is_mark(each) else each for each in text)
    text = re.sub(r"(?<= )(that|who|which)'s\b", r"\1 is", text)  # No possessive.
    text = " ".join(text.split()).strip(" ,'")
    if not _is_english(text):
        return Request(text, is_english=False)
    while (shorter := _COURTESY.sub("", text)) not in (text, ""):
        text = shorter
    text = _without_command(text)
    for question, statement in _QUESTIONS:
        if match := re.fullmatch(question, text):
            text = match.expand(statement)
            break
    text = re.sub(_WHOEVER, "all the people", text)
    if match := re.fullmatch(r"not (.*?)(?:, but|,| but) (.*)", text):
        return Request(match[2], match[1])
    wanted, *excluded = _EXCEPT.split(text, maxsplit=1)
    return Request(re.sub(r",? (?:that|who|which) (?:is|are)$", "", wanted), "".join(excluded))


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS" and character not in "',-"


def _without_command(text: str) -> str:
    if match := _COMMAND.match(text):
        text = re.sub(r" out$", "", text[match.end() :])
    elif match := re.match(rf"(\w+)(?: me| us| out)? (?=(?:only |just )?{_DETERMINER})", text):
        is_grammar = match[1] in english().Defaults.stop_words - {"make", "keep", "get", "take"}
        is_relative = text[match.end() :].startswith("who")
        if not (is_grammar or is_relative or match[1].endswith("ing")):
            text = text[match.end() :]
    return re.sub(rf"^(?:only|just) (?={_DETERMINER})", "", text)


def _is_english(text: str) -> bool:
    """By its letters and its small words. A bare noun passes for English, which does no harm."""
    words = re.findall(r"\w+", text)
    if any(word in english().Defaults.stop_words - _SHARED_WORDS for word in words):
        return True
    return text.isascii() and not _FOREIGN_ARTICLE.match(text)
