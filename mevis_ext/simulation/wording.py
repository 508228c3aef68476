"""Sentences about motion with a tag for each word, made from the patterns in wording.yaml."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import yaml

from mevis_ext.language import vocabulary
from mevis_ext.language.actions import INTERACTIONS, OTHER, PHASES, RANKINGS, Action, Tag

Tagged = list[tuple[str, Tag]]
_FORMS = (*("ing", "s") * 6, *("past",) * 3, "done")
_LINKS = {
    "ing": ("", "", "", "is", "that is", "which is", "was", "who is", "are"),
    "s": ("", "", "that", "that", "which", "who"),
    "past": ("", "", "that", "that", "which", "who"),
    "done": ("that has", "which has", "who has", "that had"),
}
_DENIALS = {
    "ing": ("not", "not", "never", "never", "no longer", "not once", "at no point"),
    "s": ("does not *", "does not *", "does n't *", "do not *", "never", "never", "fails to *"),
    "past": ("did not *", "did n't *", "never", "never once", "refused to *"),
    "done": ("not", "never", "not once"),
}  # After a star comes the verb's plain form.
_TURNS = (Action.TURNS_LEFT, Action.TURNS_RIGHT)
_WAYS = (Action.LEFT, Action.RIGHT, Action.UP, Action.DOWN, Action.NEARER, Action.AWAY)
_WAYS_OR_AXES = (*_WAYS, *_WAYS[:2], Action.SIDEWAYS, Action.VERTICALLY)
_INFLECTED = re.compile("(ing|ed|ly|est|wards?)$")


@cache
def _patterns() -> dict[str, str]:
    return yaml.safe_load(Path(__file__).with_name("wording.yaml").read_bytes())


class Speaker:
    def __init__(self, seed: int, words: Iterable[str]) -> None:
        """Args: words: any. They stand where nouns do, so that new ones pass for no action."""
        known = set(re.findall(r"\w+", " ".join(_patterns().values())))
        self._words = sorted(w for w in set(words) - known if not _INFLECTED.search(w))
        self._random = Random(seed)
        self._is_terse = False
        entries = (each.split(":") for each in _patterns()["irregular"].split())
        self._irregular = {verb: forms for verb, *forms in entries}

    def sentence(self) -> Tagged:
        form = self._random.choice(_FORMS)
        self._is_terse = self._chance(0.45)  # As most real sentences are.
        words = self._say("the $subject", form)
        if self._chance(0.06):
            return self._say("the $ranked", form) + self._clause(self._event(), "")
        if self._chance(0.05):
            return words + self._say("{|$aside}", form)
        if self._chance(0.015):  # The other object is the clause's subject.
            done = "{@LEADS {follow*s|chase*s|pursue*s}|@OVERTAKEN {overtake*s|pass*s|outrun*s}}"
            return words + self._say(f"{{that|which}} $object {done}", form)
        if self._chance(0.03):  # A relative clause, and then the main one.
            words += self._say("{that|which} {is|was|is not|was n't}", form)
            words += self._clause(None, "ing") + self._say("{|,}", form)
            return words + self._clause(self._any(), self._random.choice(["s", "past"]))
        link = self._say(self._random.choice(_LINKS[form]), form)
        words += link + self._predicate(form)
        if self._chance(0.04):
            return words + self._say("{|,} @LEADS followed by $object", form)
        return words if self._is_terse else words + self._say("{||$aside}", form)

    def _predicate(self, form: str) -> Tagged:
        kind = self._random.choices(
            ["one", "and", "then", "three", "around", "one verb"],
            [9 + 12 * self._is_terse, 4, 3, 1, 2, 2],
        )[0]
        if kind == "one verb":
            return self._with_one_verb(form)
        if kind == "one" and self._chance(0.12):
            return self._in_a_phase(form)
        if kind == "one" and self._chance(0.1):
            return self._clause(self._event(), form) + self._say("$when", form)
        if kind == "one":
            return self._clause(self._any(), form, may_deny=True)
        if kind == "and" and self._chance(0.04):
            one, other = (self._clause(self._any(), form, is_negated=True) for _ in range(2))
            return self._say("neither", form) + one + self._say("nor", form) + other
        if kind == "and":
            first = self._clause(self._any(), form, may_deny=True)
            if self._chance(0.12):
                denied = self._clause(self._event(), "ing", is_negated=True)
                but = "{without|without|without ever|without once|instead of|rather than}"
                return first + self._say(but, form) + denied
            if self._chance(0.06):
                return first + self._say("{as|while} it", form) + self._clause(self._any(), "s")
            if self._chance(0.2):
                return first + self._say("{while|,|}", form) + self._clause(self._any(), "ing")
            link = self._say("{and|and|but|, and|,}", form)
            return first + link + self._clause(self._any(), form, may_deny=True)
        if kind == "around":
            return self._before_or_after(form)
        words = self._say("{|||first|initially|at first}", form)
        for step in range(1, 3 if kind == "then" else 4):
            if step > 1:
                joint = "{,|,|and|$then}" if step == 2 else "{and|, and|$then|$then}"
                words += self._say(joint if kind == "three" else "$then", form)
            words += self._clause(self._any(), form, step)
            words += self._say("{||||||first|at first|for a while}" if step == 1 else "", form)
        return words

    def _with_one_verb(self, form: str) -> Tagged:
        """As in "goes left and then up", where the second way borrows the first one's verb."""
        turns, kind = self._chance(0.15), self._random.choices(["then", "and", "not"], [5, 2, 3])[0]
        first, second = self._random.sample(_TURNS if turns else _WAYS_OR_AXES, 2)
        if kind == "not" and not turns and self._chance(0.4):
            first = Action.MOVES
        steps = (1, 2) if kind == "then" else (0, 0)
        links = {"then": "{$then|before|and back}", "and": "and", "not": "$but_not"}
        words = self._clause(first, form, steps[0])
        words += self._say("{||||first|to begin with|at first}" if steps[0] else "", form)
        way = f"$way_{second.name.removeprefix('TURNS_')}"
        tag = Tag(second, kind == "not", steps[1])
        words += self._say(f"{links[kind]} @ {way}", form, tag)
        if kind == "not" and not turns and self._chance(0.2):
            third = self._random.choice(_WAYS)
            words += self._say(f"{{or|nor}} @ $way_{third.name}", form, Tag(third, True))
        return words

    def _in_a_phase(self, form: str) -> Tagged:
        action, phase = self._any(), self._random.choice(PHASES[1:])
        if action in RANKINGS:
            action = self._event()
        clause = self._clause(action, form, may_deny=True)
        if action:
            clause = [(w, replace(t, phase=phase) if t.role is action else t) for w, t in clause]
        own = next((tag for _, tag in clause if tag.role is action), Tag())
        if self._chance(0.2):
            return self._say(f"@ ${phase.name}_adverb", form, own) + clause
        return clause + self._say(f"@ ${phase.name}", form, own)

    def _before_or_after(self, form: str) -> Tagged:
        link, order = self._random.choice([("{before|prior to|until}", (1, 2)), ("after", (2, 1))])
        first = self._clause(self._any(), form, order[0])
        if order[0] == 2 and self._chance(0.3):
            link = "{after having|having|once it has|when it has|after it has|as soon as it has}"
            return first + self._say(link, form) + self._clause(self._any(), "done", order[1])
        if self._chance(0.3) or "until" in (link := self._expand(link)):
            return first + self._say(f"{link} it", form) + self._clause(self._any(), "s", order[1])
        second = self._say(link, form) + self._clause(self._any(), "ing", order[1])
        return second + self._say(",", form) + first if self._chance(0.15) else first + second

    def _clause(
        self,
        action: Action | None,
        form: str,
        step: int = 0,
        is_negated: bool = False,
        may_deny: bool = False,
    ) -> Tagged:
        words: Tagged = []
        if may_deny and self._chance(0.13):
            denial = self._random.choice((*_DENIALS[form], "at no point", "never once"))
            form = "" if denial.endswith("*") else form
            words, is_negated = self._say(denial.rstrip("*"), form), True
        tag = Tag(action, is_negated, step) if action else Tag()
        pattern = f"${action.name}" if action else "$activity"
        pattern = f"@ {pattern}" if self._is_terse else f"$lead_in @ {pattern} @- $tail"
        return words + self._say(pattern, form, tag)

    def _any(self) -> Action | None:
        kinds = [None, self._event(), *map(self._random.choice, (INTERACTIONS, RANKINGS[:4]))]
        return self._random.choices(kinds, [22, 58, 14, 6])[0]

    def _event(self) -> Action:
        return self._random.choice([a for a in Action if a not in (*INTERACTIONS, *RANKINGS)])

    def _say(self, pattern: str, form: str, own: Tag = Tag()) -> Tagged:  # noqa: B008
        words, tag, is_of_another = [], Tag(), False
        for word in self._expand(pattern).split():
            if word in ("[", "]"):
                tag, is_of_another = Tag(), word == "["
            elif word.startswith("@"):
                named = {"@": own, "@-": Tag(), "@other": Tag(OTHER)}
                tag = named.get(word) or Tag(Action[word[1:]], is_of_another=is_of_another)
            else:
                verb, star, fixed = word.partition("*")
                words.append((self._inflect(verb, fixed or form) if star else word, tag))
        return words

    def _expand(self, pattern: str) -> str:
        while match := re.search(r"\{([^{}]*)\}", pattern) or re.search(r"\$(\w+)", pattern):
            if match[0].startswith("{"):
                chosen = self._random.choice(match[1].split("|")).strip()
            elif match[1] == "plural":
                chosen = self._inflect(self._expand("{$mover|$mover|$name}"), "s")
            elif match[1] == "word":
                chosen = self._random.choice(self._words)
            elif match[1] == "name":
                chosen = self._random.choice(vocabulary.names())
            else:
                chosen = f"{{{_patterns()[match[1]]}}}"
            pattern = pattern[: match.start()] + chosen + pattern[match.end() :]
        return pattern

    def _inflect(self, verb: str, form: str) -> str:
        if verb == "be":
            return {"ing": "being", "s": "is", "past": "was", "done": "been", "": "be"}[form]
        if form == "s":
            stem = re.sub(r"(?<=[^aeiou])y$", "ie", verb)
            return (
                "has"
                if verb == "have"
                else stem + ("es" if re.search("(s|ch|sh|o)$", stem) else "s")
            )
        stem = re.sub(r"^([^aeiou]*[aeiou]|begi)([bdgmnpt])$", r"\1\2\2", verb)
        if form == "ing":
            return re.sub(r"(?<=[^e])e$", "", re.sub("ie$", "y", stem)) + "ing"
        regular = re.sub(r"(?<=[^aeiou])y$", "i", stem).removesuffix("e") + "ed"
        return self._irregular.get(verb, [regular])[-(form == "done")] if form else verb

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability
