"""What the ranker is fitted to: tables of features, which are kept on disk."""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from random import Random

import torch
from detectron2.config import CfgNode

from mevis_ext.common.cache import Cache, digest
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.video import Video
from mevis_ext.engine.ranker.generated import generated_tables
from mevis_ext.engine.ranker.real import VideoExamples
from mevis_ext.engine.ranker.tables import Match
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.fingerprint import fingerprint
from mevis_ext.modeling.selectors import RuleSelector
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.structures import Clip, Tracks

# Keys that change no table.
_UNREAD = """INPUT.* MODEL.MOTION_SELECTOR.* MODEL.SELECTOR.THRESHOLD *.KEEP_BEST
    MODEL.RANKER.WEIGHTS MODEL.RANKER.MODE MODEL.RANKER.BATCH *.STIFFNESS *.NONE_WEIGHT
    *.RANK_WEIGHT"""
_BORROWED = 40  # So many sentences of other videos are on offer to each.


class Examples:
    def __init__(self, cfg: CfgNode, model: ReferringSegmenter) -> None:
        self._cfg, self._tracker, self._selector = cfg, model.tracker, model.first_selector
        self._videos = [video for name in cfg.DATASETS.TRAIN for video in load_videos(name)]
        self._sentences = [each.text for video in self._videos for each in video.sentences]
        self._cache = Cache(cfg.MODEL.TRACKER.CACHE_DIR)
        parts = self._tracker, type(self._selector), VideoExamples, generated_tables
        self._key = fingerprint(cfg, *parts, without=_UNREAD)

    @classmethod
    def for_learning(cls, cfg: CfgNode, model: ReferringSegmenter) -> "Examples | None":
        """None unless the model has a ranker that learns."""
        first = model.first_selector
        learns = isinstance(first, RuleSelector) and first.ranker.rises.requires_grad
        return cls(cfg, model) if learns else None

    def of(self, video: Video, clip: Clip, tracks: Tracks, match: Match, key: str) -> list[Tables]:
        """Args: key: Names the tracks and the truth."""
        borrowed = Random(video.name).choices(self._sentences, k=_BORROWED)
        examples = VideoExamples(self._selector, self._tracker, video, clip, match)
        make = partial(examples.tables, tracks, borrowed, self._cfg.MODEL.RANKER.SEARCHED_SHARE)
        return self._cached(make, key, repr(video.sentences), borrowed)

    def batches(self, real: list[Tables]) -> Iterator[Tables]:
        """Endless, from these and from generated ones. A new ranker gets its knots from them."""
        make = partial(generated_tables, self._cfg, self._selector, self._videos)
        tables = real + self._cached(make, self._sentences)
        if self._cfg.MODEL.RANKER.MODE == "from_scratch":
            self._selector.ranker.place_knots(tables)
        draw = partial(torch.randint, len(tables), (self._cfg.MODEL.RANKER.BATCH,))
        return iter(lambda: Tables.cat([tables[each] for each in draw().tolist()]), None)

    def _cached(self, make: Callable[[], Iterable[Tables]], *parts: object) -> list[Tables]:
        key = digest(self._key, *parts)
        if stored := self._cache.get("appearance", key):
            return [Tables(**each) for each in torch.load(io.BytesIO(stored), weights_only=True)]
        with torch.no_grad():
            tables, buffer = list(make()), io.BytesIO()
        torch.save(list(map(vars, tables)), buffer)
        self._cache.put("appearance", key, buffer.getvalue())
        return tables
