"""A benchmark's totals from its sentences' scores, with confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mevis_ext.data.datasets.benchmarks.jhmdb import FRAME_LIST
from mevis_ext.data.datasets.benchmarks.ref_davis import ANNOTATIONS
from mevis_ext.data.datasets.benchmarks.revos import REASONING, REFERRING
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation.protocols.frames import mean_average_precision
from mevis_ext.evaluation.protocols.scoring import SentenceScore

CONFIDENCE = 0.95
_RESAMPLES = 2000


@dataclass(frozen=True)
class Protocol:
    """
    Attributes:
        groups: The total is the mean of these groups' scores. Empty: of all sentences' scores.
        for_images: It also has the image benchmarks' scores.
        has_final: It also has Final, the mean of J&F, N-acc and T-acc.
        by_frame: Its samples are frames, not sentences, and it has those benchmarks' scores.
        is_listed: It scores only a video's `scored_frames`.
        image_id: What the published code calls a sample.
    """

    name: str
    description: str
    groups: tuple[str, ...] = ()
    for_images: bool = False
    has_final: bool = False
    by_frame: bool = False
    is_listed: bool = False
    image_id: str = "v_{video}_f_{frame}"

    @property
    def headline(self) -> str:
        """The metric by which its benchmark ranks."""
        return "mIoU" if self.by_frame else "Final" if self.has_final else "J&F"

    def frames_of(self, video: Video) -> Sequence[int]:
        """The frames that it scores."""
        listed = video.scored_frames if self.is_listed else None
        return listed or video.annotated_frames or range(len(video.frame_names))

    @property
    def note(self) -> str:
        return f"Protocol {self.name!r}: {self.description}."


SENTENCES = Protocol("sentences", "each sentence is one binary mask")
MERGED = Protocol(
    "merged", "one label map for each of four annotations, matched to the truth", ANNOTATIONS
)
REVOS = Protocol("revos", "the mean of referring and reasoning", (REFERRING, REASONING))
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        SENTENCES,
        MERGED,
        REVOS,
        Protocol("mevis_v2", "Final is the mean of J&F, N-acc and T-acc", has_final=True),
        Protocol("refcoco", "each sentence is one binary mask; J is mIoU", for_images=True),
        Protocol("jhmdb", "the listed frames of each clip", by_frame=True, is_listed=True),
        Protocol(
            "every_frame",
            "every frame is scored, which is not the published protocol; that needs the list "
            f"of frames, {FRAME_LIST}",
            by_frame=True,
        ),
        Protocol(
            "a2d",
            "the annotated frames that show the sentence's object",
            by_frame=True,
            image_id="v_{video}_f_{frame}_i_{id}",
        ),
    )
}


@dataclass(frozen=True)
class Summary:
    """
    Attributes:
        values: By metric, from 0 to 1. None where no sentence bears on it.
        intervals: By metric. None also where there is only one video.
    """

    videos: int
    sentences: int
    values: dict[str, float | None]
    intervals: dict[str, tuple[float, float] | None]


# For each sentence, what it adds to a ratio's numerator and to its denominator.
_Ratio = tuple[np.ndarray, np.ndarray]


def summarise(
    scores: Sequence[SentenceScore],
    protocol: Protocol = SENTENCES,
    minus: Sequence[SentenceScore] | None = None,
) -> Summary:
    """The interval comes from drawing whole videos, as a video's sentences fail together.

    Args:
        minus: Other scores of the same sentences, in the same order. The result is then the
            difference, and each draw is applied to both.
    """
    names, videos = np.unique([score.video for score in scores], return_inverse=True)
    count = len(names)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    weights = np.vstack([np.ones(count), draws])  # The first row is the set as it is.
    estimates = _estimates(scores, protocol, videos, weights)
    if minus is not None:
        others = _estimates(minus, protocol, videos, weights)
        estimates = {name: values - others[name] for name, values in estimates.items()}
    return Summary(
        count,
        len(scores),
        {name: None if np.isnan(row[0]) else float(row[0]) for name, row in estimates.items()},
        {name: _interval(row[1:]) if count > 1 else None for name, row in estimates.items()},
    )


def _estimates(
    scores: Sequence[SentenceScore], protocol: Protocol, videos: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Each metric under each row of `weights`, [draws, videos]. NaN where it is undefined."""

    def estimate(ratio: _Ratio) -> np.ndarray:
        above, below = (weights @ np.bincount(videos, part.astype(float)) for part in ratio)
        return np.divide(above, below, out=np.full(len(weights), np.nan), where=below > 0)

    undefined = [np.full(len(weights), np.nan)]
    metrics = _frame_metrics(scores) if protocol.by_frame else _metrics(scores, protocol)
    found = {
        name: np.mean([estimate(ratio) for ratio in ratios if ratio[1].any()] or undefined, axis=0)
        for name, ratios in metrics.items()
    }
    if protocol.by_frame:
        copies = weights[:, videos].astype(int)
        found["mAP"] = mean_average_precision(scores, protocol.image_id, copies)
    if protocol.has_final:
        found["Final"] = (found["J&F"] + found["N-acc"] + found["T-acc"]) / 3
    return found


def _metrics(scores: Sequence[SentenceScore], protocol: Protocol) -> dict[str, list[_Ratio]]:
    """Each metric is a mean of ratios of sums."""
    j, f, targets, shared, predicted, true, missing, group = (
        np.array([getattr(score, name) for score in scores])
        for name in ("j", "f", "targets", "shared", "predicted", "true", "missing", "group")
    )
    everything = np.ones(len(scores), bool)
    parts = [group == name for name in protocol.groups] or [everything]
    extras = (name for name in scores[0].extras if all(name in each.extras for each in scores))
    more = {name: np.array([each.extras[name] for each in scores]) for name in extras}
    metrics = {
        name: [(values * part, part) for part in parts]
        for name, values in {"J": j, "F": f, "J&F": (j + f) / 2, **more}.items()
    }
    metrics["N-acc"] = [((targets == 0) & (predicted + missing == 0), targets == 0)]
    metrics["T-acc"] = [((targets > 0) & (predicted > 0), targets > 0)]
    if protocol.for_images:
        metrics["oIoU"] = [(shared, predicted + true - shared)]
        metrics |= {f"P@{least}": [(j >= least, everything)] for least in (0.5, 0.7, 0.9)}
    return metrics


def _frame_metrics(scores: Sequence[SentenceScore]) -> dict[str, list[_Ratio]]:
    ious = [np.array([sample.iou for sample in score.samples]) for score in scores]
    counts = np.array([len(each) for each in ious])
    shared, predicted, true = np.array([(x.shared, x.predicted, x.true) for x in scores]).T
    return {
        "mIoU": [(np.array([each.sum() for each in ious]), counts)],
        "oIoU": [(shared, predicted + true - shared)],
    } | {
        f"P@{bound}": [(np.array([(each > bound).sum() for each in ious]), counts)]
        for bound in (0.5, 0.6, 0.7, 0.8, 0.9)
    }


def _interval(estimates: np.ndarray) -> tuple[float, float] | None:
    defined = estimates[~np.isnan(estimates)]
    if len(defined) == 0:
        return None
    low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)
