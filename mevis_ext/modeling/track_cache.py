"""Tracks on disk, so that a video's second sentence skips the tracker."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mevis_ext.common.cache import Cache, digest, mark_used
from mevis_ext.common.errors import InputError
from mevis_ext.common.fingerprint import digest_code, resolved
from mevis_ext.modeling.stages import Progress, Tracker
from mevis_ext.modeling.weights import digest_weights
from mevis_ext.structures import Clip, Tracks

logger = logging.getLogger(__name__)


class TrackCache:
    """Keyed by the video's content and the tracker's code, weights, settings and vocabulary."""

    def __init__(self, folder: str | Path = "") -> None:
        self._store = Cache(folder)
        self.folder = self._store.folders["tracks"]
        self._weights: tuple[object, str] | None = None
        self._code: dict[frozenset[type], str] = {}

    def path(self, tracker: Tracker, clip: Clip, sentences: Sequence[str]) -> Path:
        classes = frozenset(map(type, tracker.modules()))
        if classes not in self._code:
            self._code[classes] = digest_code(Tracks, *classes)
        code, settings = self._code[classes], resolved(tracker.settings(sentences))
        key = digest(code, self._digest_weights(tracker), settings, clip.fingerprint())
        return self.folder / f"{key}.safetensors"

    def track(
        self, tracker: Tracker, clip: Clip, sentences: Sequence[str], progress: Progress
    ) -> Tracks:
        path = self.path(tracker, clip, sentences)
        if path.exists():
            try:
                tracks = Tracks.load(path)
            except InputError as error:
                logger.warning("%s; tracking again", error)
            else:
                mark_used(path)
                progress(len(clip))
                return tracks
        tracks = tracker.track(clip, sentences, progress)
        try:
            tracks.save(path)
            self._store.note_growth(path.stat().st_size)
        except OSError as error:
            logger.warning("the tracks could not be cached in %s: %s", self.folder, error)
        return tracks

    def _digest_weights(self, tracker: Tracker) -> str:
        # Hashing takes a while, so it is repeated only if a tensor may have changed. A fused
        # optimiser changes them without counting that in `_version`.
        state = [(each.data_ptr(), each._version) for each in tracker.state_dict().values()]
        learns = any(parameter.requires_grad for parameter in tracker.parameters())
        if learns or self._weights is None or self._weights[0] != state:
            self._weights = state, digest_weights(tracker)
        return self._weights[1]
