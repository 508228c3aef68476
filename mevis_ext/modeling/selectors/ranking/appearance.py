"""The features of what tracks look like: SigLIP on their crops, which are made when asked for."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from mevis_ext.common.progress import StageProgress, begin_stage
from mevis_ext.language.query import Condition, Kind, Subject, Trait
from mevis_ext.language.vocabulary import PEOPLE
from mevis_ext.modeling.encoders.crops import crops, cut_out
from mevis_ext.modeling.encoders.naming import SCALE, NounScorer
from mevis_ext.modeling.selectors.ranking.table import Column
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.labels import COLORS
from mevis_ext.structures.patch import Patch

_MARGIN = 0.03  # Of a box, around its crop.
_VISIBLE = (Trait.LOOKS, Trait.COLOR, Trait.WITH, Trait.ON)
# Whether it is male, and whether adult.
_PEOPLE = {Kind.MAN: (1, 1), Kind.WOMAN: (-1, 1), Kind.BOY: (1, -1), Kind.GIRL: (-1, -1)}
_PEOPLE[Kind.CHILD] = (0, -1)


class Appearance:
    """Serves the tracks of one clip, by their ids."""

    def __init__(self, scorer: NounScorer, clip: Clip, progress: StageProgress) -> None:
        self._scorer, self._clip, self._progress = scorer, clip, progress
        self._known: dict[int, Tensor] = {}

    def columns(
        self,
        subject: Subject,
        tracks: Tracks,
        views: list[list[int]],
        is_named: np.ndarray,
        is_same: np.ndarray,
    ) -> Iterator[Column]:
        """
        Args:
            views: The frames in which each track is cropped.
            is_named, is_same: bool [N], whether each has a class, and if that is the noun.
        """
        scorer, seen = self._scorer, self._embed(tracks, views, is_named)
        if subject.noun:
            is_person = subject.kind.family is Kind.PERSON
            own = scorer.logits(
                seen, [subject.word if is_person and subject.word else subject.noun]
            )[:, 0]
            labels = np.where(is_named, tracks.labels or "object", "object").tolist()
            margin, over_best = own - scorer.rivals(seen), own - scorer.rivals(seen, 1)
            # Where the detector agrees, a poor likeness is most often a poor view.
            found = {
                "noun.person" if is_person else "noun.same": (margin, is_same),
                "noun": (margin, ~is_same),
                "noun.best": (over_best, ~is_same),
                "noun.class": (own - scorer.logits(seen, labels).diagonal(), is_named & ~is_same),
            }
            if subject.kind is Kind.PERSON and subject.word not in ("", subject.noun):
                found["noun.role"] = margin - margin.max(), is_same  # An umpire among players.
            for name, (values, rows) in found.items():
                if rows.any():
                    yield Column(name, subject.word or subject.noun, np.where(rows, values, np.nan))
        whole = scorer.model.logits(seen, scorer.model.embed_texts([subject.text]))[:, 0]
        is_described = any(each.trait in _VISIBLE for each in subject.conditions)
        # Less each crop's mean logit over all names, which varies with the crop alone.
        relative = (whole - scorer.rivals(seen, len(scorer.names))).numpy()
        relative -= relative.max()
        yield Column("text.relative" if is_described else "text.plain", "its appearance", relative)
        if is_described:
            yield Column("text", "its appearance", (whole - scorer.rivals(seen)).numpy())
        said = {each.color for each, _ in colors_of(subject)}
        for each, noun in colors_of(subject):
            colors = [each.color, *(color for color in COLORS if color not in said)]
            logits = scorer.logits(seen, [f"{color} {noun or 'object'}" for color in colors])
            contrast = (logits[:, 0] - logits[:, 1:].logsumexp(1)).numpy()
            name = "color" if noun == subject.noun else "color.worn"
            yield Column(name, each.words, contrast, each.is_negated)
        for each in subject.conditions:
            if each.trait in (Trait.WITH, Trait.ON) and each.other and each.other.noun:
                margins = scorer.margins(seen, each.other.noun).numpy()
                yield Column("has", each.words, margins, each.is_negated)
        if subject.kind in _PEOPLE:
            # Rows: adult and child. Columns: male and female.
            table = scorer.logits(seen, PEOPLE).unflatten(1, (2, 2)).numpy()
            contrasts = table.mean(1) @ [1, -1], table.max(2) @ [1, -1]
            for name, sign, values in zip(
                ("sex", "age"), _PEOPLE[subject.kind], contrasts, strict=True
            ):
                yield from [Column(name, subject.word, sign * values)] if sign else ()

    def _embed(self, tracks: Tracks, views: list[list[int]], is_named: np.ndarray) -> Tensor:
        """[N, D], the mean over each track's pictures."""
        ids, found = tracks.ids.tolist(), defaultdict[int, list[Tensor]](list)
        new = {row: each for row, each in enumerate(views) if ids[row] not in self._known}
        if count := sum(map(len, new.values())):
            advance = begin_stage(self._progress, count, "Looking")
        for crop in crops(self._clip, tracks, new, _MARGIN):
            own, pictures = ids[crop.row], [crop.pixels]
            # A part's box is full of its owner, so a search's find is cut out too.
            if not is_named[crop.row] and tracks.masks and crop.frame in tracks.masks.frames(own):
                pixels, logits = self._clip.pixels(crop.frame), tracks.masks.get(crop.frame, [own])
                pictures.append(cut_out(pixels, Patch(logits[0].numpy()).mask(pixels.shape[:2])))
            found[own] += self._scorer.model.embed_images(pictures, SCALE)
            advance(1)
        self._known |= {own: torch.stack(each).mean(0) for own, each in found.items()}
        return torch.stack([self._known[each] for each in ids])


def colors_of(subject: Subject) -> Iterator[tuple[Condition, str]]:
    """Each colour that its crop should show, with the noun for what has it."""
    for each in subject.conditions:
        if each.color:
            yield each, "clothes" if subject.kind.family is Kind.PERSON else subject.noun
        elif each.trait is Trait.WITH and each.other and each.other.kind in (Kind.PART, Kind.THING):
            for own in (x for x in each.other.conditions if x.color):
                yield (
                    Condition(own.trait, each.words, each.is_negated, color=own.color),
                    each.other.noun,
                )
