"""From the evidence to none, one or several tracks."""

from itertools import combinations

import numpy as np

from mevis_ext.modeling.selectors.evidence.geometry import BACKGROUND, INSIDE, Geometry
from mevis_ext.modeling.selectors.evidence.naming import Classes
from mevis_ext.modeling.selectors.evidence.verdict import ALIKE, Verdict

_SPECK = 0.04  # A share of the prominence of the greatest of its kind.


def choose(verdict: Verdict, geometry: Geometry, classes: Classes) -> list[int]:
    subject, fit, merit = verdict.subject, verdict.fit, verdict.merit
    if verdict.looks and subject.count:  # A track is not chosen for having escaped a look.
        merit = merit - 20 * ~np.isin(range(len(fit)), list(verdict.looks))
    ranked = np.argsort(-merit, kind="stable")
    if _is_absent(verdict, ranked[merit[ranked] >= merit.max() - 1], geometry, classes):
        return []
    distinct: list[int] = []
    for row in ranked[fit[ranked] >= 0].tolist():
        # A search finds an object's pieces too.
        others = (each for each in distinct if not classes.is_detected[[row, each]].all())
        if all(geometry.overlap(row, each) < INSIDE for each in others):
            distinct.append(row)
    is_ordered = subject.skip or any(each.is_extreme for each in subject.conditions)
    if subject.count == 1 and not is_ordered:
        return _with_other_parts(distinct, verdict, geometry, classes)
    least = 0 if subject.is_all else BACKGROUND * geometry.prominence[distinct[0]]
    peers = [each for each in distinct if geometry.prominence[each] >= least]
    if subject.count is None:
        worth = merit - verdict.preferences["prominence"]
        if subject.is_all:  # A poorer likeness is still one of them.
            worth = worth - verdict.preferences.get("its looks", 0)
        return [each for each in peers if worth[each] >= worth[peers].max() - ALIKE]
    wanted, deeds = subject.skip + subject.count, verdict.deeds
    peers = [each for each in peers if deeds[each] >= deeds[distinct[0]] - ALIKE]
    order = geometry.order(subject, peers if len(peers) >= wanted else distinct)
    for standings in verdict.standings.values():  # "The second fastest".
        order = sorted(order, key=(-standings).__getitem__)
    return order[subject.skip : wanted]


def _with_other_parts(
    ranked: list[int], verdict: Verdict, geometry: Geometry, classes: Classes
) -> list[int]:
    """A speaker takes it that one thing fits. So tracks that take turns may all be that one."""
    chosen, subject, label = ranked[:1], verdict.subject, classes.label(ranked[0])
    kin = [row for row in range(len(verdict.fit)) if label and classes.label(row) == label]
    if len(kin) > 1 and all(geometry.may_continue(*pair) for pair in combinations(kin, 2)):
        # The video never shows two of them, so what one track does, that thing did.
        named = verdict.kind + verdict.prior - 20 * verdict.is_excluded
        named += sum(verdict.demands.get(x.words, 0) for x in subject.conditions if x.color)
        return [*chosen, *(row for row in kin if row not in chosen and named[row] >= 0)]
    if subject.claims or any(not (each.color or each.other) for each in subject.conditions):
        return chosen  # What it does, or where, tells it from others of its kind.
    for row in ranked[1:]:
        is_alike = row in kin and verdict.fit[row] >= verdict.fit[chosen[0]] - ALIKE
        is_alike &= 0.5 < geometry.sizes[row] / geometry.sizes[chosen[0]] < 2
        if is_alike and all(geometry.may_continue(row, each) for each in chosen):
            chosen.append(row)
    return chosen


def _is_absent(verdict: Verdict, best: np.ndarray, geometry: Geometry, classes: Classes) -> bool:
    # A speck in the background is not meant just because nothing can be seen against it.
    is_alike = verdict.kind >= verdict.kind[best[0]] - 0.5
    is_alike |= classes.shares @ classes.shares[best[0]] > 0.5
    is_alike &= ~verdict.is_excluded
    share = geometry.prominence / geometry.prominence[is_alike].max(initial=1e-9)
    return bool((verdict.fit + np.log(share / _SPECK).clip(max=0))[best].max() < 0)
