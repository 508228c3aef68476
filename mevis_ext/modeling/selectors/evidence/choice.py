"""From the evidence to none, one or several tracks."""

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
    searched: list[int] = []
    for row in ranked[fit[ranked] >= 0].tolist():
        # A search finds an object's pieces too.
        others = searched if classes.is_detected[row] else distinct
        if all(geometry.overlap(row, each) < INSIDE for each in others):
            distinct.append(row)
            if not classes.is_detected[row]:
                searched.append(row)
    is_ordered = subject.skip or any(each.is_extreme for each in subject.conditions)
    if subject.count == 1 and not is_ordered:
        return _with_other_parts(distinct, verdict, geometry, classes)
    least = 0 if subject.is_all else BACKGROUND * geometry.prominence[distinct[0]]
    peers = [each for each in distinct if geometry.prominence[each] >= least]
    if subject.count is None:
        worth = merit - verdict.preferences["prominence"]
        if subject.is_all:  # A poorer likeness is still one of them.
            worth = worth - verdict.preferences.get("its looks", 0)
        best = worth[peers].max()
        return [each for each in peers if worth[each] >= best - ALIKE]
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
    is_kin = np.array([label != "" and classes.label(x) == label for x in range(len(verdict.fit))])
    kin = np.flatnonzero(is_kin).tolist()
    if len(kin) > 1 and all(geometry.continuations(row)[is_kin].all() for row in kin):
        # The video never shows two of them, so what one track does, that thing did.
        named = verdict.kind + verdict.prior - 20 * verdict.is_excluded
        named += sum(verdict.demands.get(x.words, 0) for x in subject.conditions if x.color)
        return [*chosen, *(row for row in kin if row not in chosen and named[row] >= 0)]
    if subject.claims or any(not (each.color or each.other) for each in subject.conditions):
        return chosen  # What it does, or where, tells it from others of its kind.
    fit, sizes = verdict.fit, geometry.sizes / geometry.sizes[chosen[0]]
    is_alike = is_kin & (fit >= fit[chosen[0]] - ALIKE) & (sizes > 0.5) & (sizes < 2)
    may_join = is_alike & geometry.continuations(chosen[0])
    for row in ranked[1:]:
        if may_join[row]:
            chosen.append(row)
            may_join &= geometry.continuations(row)
    return chosen


def _is_absent(verdict: Verdict, best: np.ndarray, geometry: Geometry, classes: Classes) -> bool:
    # A speck in the background is not meant just because nothing can be seen against it.
    is_alike = verdict.kind >= verdict.kind[best[0]] - 0.5
    is_alike |= classes.shares @ classes.shares[best[0]] > 0.5
    is_alike &= ~verdict.is_excluded
    share = geometry.prominence / geometry.prominence[is_alike].max(initial=1e-9)
    return bool((verdict.fit + np.log(share / _SPECK).clip(max=0))[best].max() < 0)
