"""The masks with which objects start: one for each, however the detector has boxed them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mevis_ext.modeling.encoders.sam2 import Frame, Prompt, Segment
from mevis_ext.modeling.propagation.competition import SAME_IOU, without_overlap
from mevis_ext.modeling.trackers.association.sightings import Sighting
from mevis_ext.structures.boxes import iou
from mevis_ext.structures.patch import Patch

_FITS_IOU = 0.5
_STABLE = 0.6
_COVERED = 0.5  # Of a mask's area.
_MOST = 0.7


@dataclass(frozen=True, eq=False)
class Seed:
    """Attributes: priority: higher for a larger mask, and one more surely of one whole object."""

    sighting: Sighting
    segment: Segment
    priority: float


def seeds_in(
    view: Frame,
    sightings: Sequence[Sighting],
    known: Sequence[Patch],
    cleaned: Callable[[Segment], Segment],
) -> list[Seed]:
    """The best first. It marks the sightings that can start nothing.

    Args:
        known: The masks of the objects so far.
        cleaned: Takes things of other kinds out of a mask.
    """
    found: list[Seed] = []
    for each in sightings:
        segment = view.model.prompt(view, Prompt.of_box(each.detection.box))
        segment = cleaned(segment.without_specks())
        patch = segment.patch
        fit = float(iou(patch.box, each.detection.box))
        is_new = sum(map(patch.shared_area, known)) < _COVERED * patch.area
        if is_new and fit >= _FITS_IOU and patch.stability >= _STABLE:
            priority = each.clarity * fit * patch.stability**2 * patch.area**0.25
            found.append(Seed(each, segment, priority))
        else:
            each.is_tried = True
    kept: list[Seed] = []
    # A whole comes before its parts, unless those are several objects.
    for seed in sorted(found, key=lambda x: -x.sighting.detection.presence * x.segment.patch.area):
        patch, others = seed.segment.patch, [x.segment.patch for x in found if x is not seed]
        taken = sum(patch.shared_area(other.segment.patch) for other in kept)
        if taken < _COVERED * patch.area and not _is_several(patch, others):
            kept.append(seed)
    apart = []
    for seed in sorted(kept, key=lambda each: -each.priority):
        rivals = [*known, *(each.segment.patch for each in kept if each is not seed)]
        if (patch := without_overlap(seed.segment.patch, rivals)).area:
            apart.append(Seed(seed.sighting, seed.segment.with_patch(patch), seed.priority))
    return apart


def _is_several(patch: Patch, others: Sequence[Patch]) -> bool:
    """Whether separate masks among the others make up most of it."""
    inside: list[Patch] = []
    for each in sorted(others, key=lambda each: -each.area):
        is_part = patch.shared_area(each) > _MOST * each.area and patch.iou(each) < SAME_IOU
        if is_part and all(each.shared_area(x) < 0.3 * each.area for x in inside):
            inside.append(each)
    return len(inside) > 1 and sum(each.area for each in inside) > _MOST * patch.area
