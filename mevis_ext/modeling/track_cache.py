"""Tracks on disk, so that a video's second sentence skips the tracker."""

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from mevis_ext.common.cache import Cache, mark_used
from mevis_ext.common.errors import InputError
from mevis_ext.modeling.stages import Progress, Tracker
from mevis_ext.modeling.weights import digest_weights
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.tracks import FORMAT_VERSION

logger = logging.getLogger(__name__)


class TrackCache:
    """Keyed by the video's content and the tracker's weights, settings and vocabulary."""

    def __init__(self, folder: str | Path = "") -> None:
        self._store = Cache(folder)
        self.folder = self._store.folders["tracks"]
        self._weights: tuple[object, str] | None = None

    def path(self, tracker: Tracker, clip: Clip, sentences: Sequence[str]) -> Path:
        key = [
            FORMAT_VERSION,
            type(tracker).__name__,
            self._digest_weights(tracker),
            tracker.settings(sentences),
            clip.digest(),
            [round(time, 4) for time in clip.times],
            clip.images[0].shape,
        ]
        digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
        return self.folder / f"{digest[:32]}.safetensors"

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
