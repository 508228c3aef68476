"""Which trait a phrase speaks of, judged by meaning against a few examples of each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from mevis_ext.language.parsing.meaning import SentenceEncoder
from mevis_ext.language.parsing.query import Condition, Phase, Trait
from mevis_ext.structures.labels import COLORS

_MIN_SIMILARITY = 0.64
# Below this, a reading is too doubtful to rule anything out.
_SURE_SIMILARITY = 0.72
_MIN_COLOR_SIMILARITY = 0.72


@dataclass(frozen=True)
class Concept:
    """A trait as some words speak of it. The fields are those of `Condition`."""

    trait: Trait
    is_hint: bool = False
    phase: Phase = Phase.THROUGHOUT

    def said_by(self, words: str) -> Condition:
        is_extreme = words.endswith(("est", "most")) and self.trait is not Trait.STILL
        return Condition(
            self.trait, words, is_hint=self.is_hint, is_extreme=is_extreme, phase=self.phase
        )


# None gathers what boxes cannot show, which would otherwise go to the least unlike trait.
_EXAMPLES: dict[Concept | None, str] = {
    Concept(Trait.STILL): "still, stationary, motionless, standing still, staying in place, "
    "standing in place, "
    "parked, at rest, idle, fixed in position, remaining, frozen, staying, "
    "stays, static, in place, at a standstill, holding position, going nowhere",
    Concept(Trait.STILL, phase=Phase.LATE): "stopping, halting, coming to a stop",
    Concept(Trait.STILL, is_hint=True): "standing, sitting, lying, reclining, sleeping, waiting, "
    "crouching, perched",
    Concept(Trait.MOVING): "moving, in motion, movement, walking, running, driving, travelling, "
    "swimming, flying, rolling, going, changing position, shifting, crossing, racing, sailing, "
    "crawling, heading, mobile, on the move",
    Concept(Trait.MOVING, is_hint=True): "riding, dancing, active, playing, "
    "cycling, climbing, passing, moving forward, coming",
    Concept(Trait.GOES_UP): "rising, going up, ascending, upward",
    Concept(Trait.GOES_UP, is_hint=True): "taking off, getting up",
    Concept(Trait.GOES_DOWN): "falling, going down, descending, downward",
    Concept(Trait.APPROACHES): "approaching, coming closer, getting nearer, oncoming",
    Concept(Trait.GOES_AWAY): "going away, receding, leaving, departing, retreating, fleeing",
    Concept(Trait.TURNS): "turning, turning around, circling, swerving, changing direction",
    Concept(Trait.JUMPS): "jumping, hopping, bouncing, leaping",
    Concept(Trait.TOP): "top, upper, highest, at the top",
    Concept(Trait.BOTTOM): "bottom, lower, lowest, at the bottom",
    Concept(Trait.MIDDLE): "middle, central, in the center",
    Concept(Trait.FRONT): "front, in front, at the front, frontmost",
    Concept(Trait.BACK): "rear, behind, at the back, in the back",
    Concept(Trait.NEAR): "near, nearest, close, closer, closest, in the foreground",
    Concept(Trait.FAR): "far, distant, farther, far away, in the distance, in the background",
    Concept(Trait.BIG): "big, large, larger, biggest, huge, tall, taller, adult",
    Concept(Trait.SMALL): "small, little, smaller, smallest, tiny, short, shorter, baby, young",
    Concept(Trait.FAST): "fast, faster, quickly, swiftly, speeding, at high speed",
    Concept(Trait.SLOW): "slow, slower, slowly",
    Concept(Trait.FIRST): "first, leading, ahead, in the lead, foremost, in first place",
    Concept(Trait.LAST): "last, trailing, following, final, at the end, in last place",
    None: "eating, drinking, looking, facing, holding, carrying, touching, pushing, wearing, "
    "making, using, showing, getting, taking, positioned, located, position, place, side, "
    "direction, together, slightly, other, currently, on the ground, on the road, in the water, "
    "initially, later, finally, briefly, starting, doing, male, individual, sized, less, "
    "in line, colored, long, old, new, beautiful, backward, around",
}
# Only the rules have these.
RULES_EXAMPLES: dict[Concept | None, str] = {
    Concept(Trait.MOVING): "budging, galloping, being pulled",
    Concept(Trait.MOVING, is_hint=True): "fighting, skating",
    None: "lowering, raising, landing",
}
# How a verb places its subject against its object. Any other verb puts it beside.
_RELATIONS = {
    Trait.ON: "riding, sitting on",
    Trait.BEHIND: "following, chasing, pursuing, trailing",
    Trait.AHEAD_OF: "leading",
    Trait.GOES_TO: "approaching",
    Trait.GOES_FROM: "fleeing, escaping",
    Trait.BESIDE: "holding, touching, pushing, carrying, fighting, playing, feeding, driving",
}
_SHADES = {color: color for color in COLORS} | {
    "gray": "grey",
    "silver": "grey",
    "dark": "black",
    "pale": "white",
    "light": "white",
    "gold": "yellow",
    "tan": "brown",
    "beige": "brown",
    "navy": "blue",
    "violet": "purple",
    "crimson": "red",
}
_NEVER_VERBS = (Trait.TOP, Trait.BOTTOM, Trait.BIG, Trait.SMALL, Trait.NEAR, Trait.FAR, Trait.BACK)
# Sentence encoders put a word next to its opposite, so "unmoving" is read from its parts.
_DENIAL = re.compile(r"(?:un|non|im|in)(\w{4,})|(\w{4,})less")


class Concepts:
    def __init__(self, meanings: SentenceEncoder, more: Mapping[Concept | None, str] = {}) -> None:
        """Args: more: further examples, with commas between them."""
        self._meanings = meanings
        examples = (*_EXAMPLES.items(), *more.items())
        self._concepts = {text: key for key, all_ in examples for text in all_.split(", ")}
        self._relations = {
            text: key for key, all_ in _RELATIONS.items() for text in all_.split(", ")
        }

    def action(self, verb: str, lemma: str) -> Concept | None:
        """What a verb says, in whichever of its forms is clearest."""
        stem = re.sub(r"^([^aeiou]*[aeiou])([bdgmnpt])$", r"\1\2\2", lemma)  # Run, running.
        stem = re.sub(r"(?<=[^e])e$", "", stem)  # Move, moving.
        concept, _ = max(map(self.concept, (verb, f"{stem}ing")), key=lambda found: found[1])
        return concept if concept and concept.trait not in _NEVER_VERBS else None

    def concept(self, phrase: str) -> tuple[Concept | None, float]:
        """Returns: what the phrase says, if anything, and how surely, from 0 to 1."""
        example, similarity = self._nearest(phrase, list(self._concepts))
        if denial := _DENIAL.fullmatch(phrase):
            stem, stem_similarity = self._nearest(denial[1] or denial[2], list(self._concepts))
            denied = self._concepts[stem]
            if denied and denied.trait is Trait.MOVING and stem_similarity >= _MIN_SIMILARITY:
                return Concept(Trait.STILL), 1.0
        concept = self._concepts[example] if similarity >= _MIN_SIMILARITY else None
        if concept and similarity < _SURE_SIMILARITY:
            concept = replace(concept, is_hint=True)
        return concept, similarity

    def relation(self, verb: str) -> Trait:
        example, similarity = self._nearest(verb, list(self._relations))
        return self._relations[example] if similarity >= _MIN_SIMILARITY else Trait.BESIDE

    def color(self, word: str, by_meaning: bool = True) -> str | None:
        """Returns: one of COLORS, if the word names a colour."""
        if word in _SHADES or not by_meaning:
            return _SHADES.get(word)
        shade, similarity = self._nearest(word, [*_SHADES, "color", "colored", "bright"])
        return _SHADES.get(shade) if similarity >= _MIN_COLOR_SIMILARITY else None

    def _nearest(self, phrase: str, examples: list[str]) -> tuple[str, float]:
        similarity, index = (
            self._meanings.embed(examples) @ self._meanings.embed([phrase])[0]
        ).max(0)
        return examples[index], similarity.item()
