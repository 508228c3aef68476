"""The parts that are looked for on their owners, and the words that name them."""

from dataclasses import dataclass
from typing import Any

from mevis_ext.language.query import Kind, Subject, Trait


@dataclass(frozen=True)
class Part:
    """
    Attributes:
        captions: What the detector is asked for. The first is its name. Each also names it.
        owner: Whose it is, unless the sentence says.
        synonyms: Other names, in the singular as the reader gives them.
        is_single: An owner shows one at most.
        is_shared: Other things have one too, so the sentence must name the owner.
        outline: For one that tells who someone is, the shape that hides all of it: the exponent
            of a superellipse around its box. With 0, its mask follows its own edges.
    """

    captions: tuple[str, ...]
    owner: Kind
    synonyms: tuple[str, ...] = ()
    is_single: bool = False
    is_shared: bool = False
    outline: float = 0.0

    @property
    def name(self) -> str:
        return self.captions[0]


def _parts(owner: Kind, entries: str, **flags: Any) -> list[Part]:
    """Args: entries: between commas, each as "caption+caption/synonym/synonym"."""
    names = (each.strip().split("/") for each in entries.split(","))
    return [Part(tuple(own.split("+")), owner, tuple(rest), **flags) for own, *rest in names]


# A face is drawn as its whole head, which is still there when it is turned away.
FACE_CAPTIONS = ("face", "human face", "person's face")
HEAD = Part(
    ("head", "human head", "person's head"), Kind.PERSON, FACE_CAPTIONS, is_single=True, outline=2.5
)
PLATE = Part(
    ("license plate", "number plate"),
    Kind.VEHICLE,
    ("plate", "licence plate", "numberplate", "registration", "registration number"),
    is_single=True,
    outline=8.0,
)
ON_HEAD = _parts(
    Kind.PERSON,
    "hair/ponytail, helmet+hard hat/hardhat, hat+cap+beanie, face mask/mask, beard,"
    "glasses+sunglasses/glass/eyeglass/spectacle/sunglass/goggle",
    is_single=True,
)
# An object's id holds its part's place here, so a new one goes at the end.
PARTS = (
    HEAD,
    PLATE,
    *ON_HEAD,
    *_parts(
        Kind.PERSON,
        "mouth/lip, nose, shirt+t shirt+sweater+blouse/tshirt/tee/top/jersey/jumper/hoodie,"
        "jacket+coat/blazer, vest/waistcoat, dress/gown, skirt, apron, scarf, belt, shorts/short,"
        "pants+jeans/pant/trouser/jean/legging, watch/wristwatch, necklace, name tag/badge",
        is_single=True,
    ),
    *_parts(
        Kind.PERSON,
        "eye, ear, hand, arm, leg, foot/feet, tattoo, shoe+boot/sneaker/sandal, sock,"
        "glove/mitten, bracelet/wristband",
    ),
    *_parts(Kind.VEHICLE, "windshield/windscreen, bumper, grille", is_single=True),
    *_parts(Kind.VEHICLE, "wheel+tire/tyre, headlight/headlamp, tail light/taillight/brake light"),
    *_parts(Kind.VEHICLE, "window, door, mirror, logo/emblem", is_shared=True),
    *_parts(Kind.ANIMAL, "tail, wing", is_shared=True),
)
_BY_NAME = {name: part for part in PARTS for name in (*part.captions, *part.synonyms)}
_OTHER_THINGS = ("steering wheel", "ferris wheel", "clock face", "rock face", "bottle cap")


def part_named(subject: Subject) -> Part | None:
    """By the longest end of its phrase that names one: a "hard hat" is a helmet."""
    if subject.kind not in (Kind.PART, Kind.THING):
        return None
    words = [*subject.phrase.removesuffix(subject.word).split(), *subject.noun.split()]
    for name in (" ".join(words[first:]) for first in range(len(words))):
        if name in _OTHER_THINGS:
            return None
        if part := _BY_NAME.get(name):
            # "Glasses" and "tops" are worn only if the reader took them so.
            is_worn = part.owner is Kind.PERSON and part is not HEAD
            return None if is_worn and subject.kind is Kind.THING and " " not in name else part
    return None


def owner_named(subject: Subject, part: Part) -> Subject | None:
    """Whose it is, as in "the boy's hat", but not "faces on a bus" or "a hand holding a dog"."""
    others = (
        each.other
        for each in subject.conditions
        if each.other and each.trait in (Trait.WITH, Trait.ON) and not each.is_negated
        if each.trait is Trait.ON or not each.words.partition(" ")[0].endswith("ing")
    )
    is_of_vehicles = part.owner is Kind.VEHICLE
    owners = (x for x in others if x.kind.moves)
    return next(
        (x for x in owners if part.is_shared or (x.kind is Kind.VEHICLE) == is_of_vehicles), None
    )
