"""A tracker that has SAM 3 follow everything of the kinds that the sentences name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable

from mevis_ext.common.progress import later_stages, no_progress
from mevis_ext.language import vocabulary
from mevis_ext.modeling.encoders.meaning import Meanings
from mevis_ext.modeling.encoders.sam3 import Sam3
from mevis_ext.modeling.motion.camera import CameraEstimator
from mevis_ext.modeling.reader import Reader
from mevis_ext.modeling.stages import TRACKER_REGISTRY, Progress, Tracker
from mevis_ext.modeling.track_cache import TrackCache
from mevis_ext.structures import Clip, MaskStore, Timeline, Tracks
from mevis_ext.structures.boxes import box_of, iou
from mevis_ext.structures.labels import COMMON_CLASSES
from mevis_ext.structures.limits import check_tracks
from mevis_ext.structures.mask_ops import mask_iou
from mevis_ext.structures.spans import Spans

_ANYTHING = "object"
_SAME_IOU = 0.7
_COMPARED_FRAMES = 8


class _PhraseTracker(Tracker):
    """Tracks one phrase, given in place of the sentences, so that it is cached on its own."""

    def __init__(self, model: Sam3) -> None:
        super().__init__()
        self.model = model

    def settings(self, sentences: Sequence[str]) -> dict[str, Any]:
        return {"model": self.model.digest, "phrases": list(sentences)}

    def track(self, clip: Clip, sentences: Sequence[str], progress: Progress) -> Tracks:
        (phrase,) = sentences
        masks = MaskStore(clip.size)
        # By id, then frame: the score and the box.
        seen: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        for frame, found in enumerate(self.model.track(clip, phrase)):
            for track_id, score, mask in zip(
                found.ids, found.scores, found.masks.cpu(), strict=True
            ):
                if mask.any():
                    masks.put(frame, [track_id], torch.where(mask, 16.0, -16.0)[None])
                    seen[track_id][frame] = np.r_[score, box_of(mask.numpy())]
            check_tracks(len(seen), clip.times[frame])
            progress(1)
        times = torch.tensor(clip.times, dtype=torch.float32)
        rows = [(np.array([*each]), np.stack([*each.values()])) for each in seen.values()]
        return Tracks(
            image_size=clip.size,
            times=times,
            camera=torch.eye(2, 3).repeat(len(clip), 1, 1),
            ids=torch.tensor([*seen], dtype=torch.int64),
            boxes=Timeline.of_rows(times, ((at, own[:, 1:]) for at, own in rows), [4]),
            presence=Timeline.of_rows(times, ((at, own[:, 0]) for at, own in rows)),
            embeddings=Timeline.of_rows(times, [], [1]).zeros(len(seen)),
            labels=[phrase] * len(seen),
            masks=masks,
            class_names=[phrase],
            fields={"class_scores": torch.ones(len(seen), 1)},
        )


@TRACKER_REGISTRY.register()
class Sam3Tracker(Tracker):
    """A track's `class_scores` are 1 for each phrase that found it."""

    provides = frozenset({"labels", "masks", "class_scores", "camera_is_sound", "cuts"})
    embedding_dim = 1

    @configurable
    def __init__(
        self, *, model: Sam3, reader: Reader, meanings: Meanings, cache: TrackCache | None = None
    ) -> None:
        super().__init__()
        self.phrases, self.meanings, self.cache = _PhraseTracker(model), meanings, cache
        self.reader = reader

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        model = cfg.MODEL
        caches = model.TRACKER.CACHE or model.TRACKER.FROZEN
        return {
            "model": Sam3(model.SAM3_TRACKER.MODEL, model.RUNTIME),
            "reader": Reader(cfg),
            "meanings": Meanings(model.RULE_SELECTOR.TEXT_ENCODER, model.RUNTIME),
            "cache": TrackCache(model.TRACKER.CACHE_DIR) if caches else None,
        }

    def settings(self, sentences: Sequence[str]) -> dict[str, Any]:
        return self.phrases.settings(self._nouns(sentences)) | {"meanings": self.meanings.digest}

    @torch.no_grad()
    def track(self, clip: Clip, sentences: Sequence[str], progress: Progress) -> Tracks:
        nouns, found = self._nouns(sentences), dict[str, Tracks]()
        steps = 0

        def advance(frames: int) -> None:
            """The nouns share the stage's one step a frame."""
            nonlocal steps
            progress((steps + frames) // len(nouns) - steps // len(nouns))
            steps += frames

        for noun in nouns:
            if noun in found:
                advance(len(clip))
            for phrase in (noun, *self._more_general(noun)):
                if phrase not in found:
                    found[phrase] = self._track(
                        clip, phrase, advance if phrase == noun else no_progress
                    )
                if len(found[phrase]):
                    break
        tracks = _merged(Tracks.cat(list(found.values())))
        estimator, in_view = CameraEstimator(), defaultdict[int, list[int]](list)
        for row in range(len(tracks)):
            for frame in tracks.frames_of(row).tolist():
                in_view[frame].append(row)
        camera, report = [], later_stages(progress)
        for frame, image in enumerate(clip.images):
            camera.append(estimator.step(image, tracks.at("boxes", in_view[frame], frame)))
            report("Measuring the camera", frame + 1, len(clip))
        tracks = tracks.with_fields(camera=torch.stack(camera), **estimator.marks())
        return tracks.to(self.phrases.model.device)

    def _nouns(self, sentences: Sequence[str]) -> list[str]:
        """Without their adjectives, so that every look-alike is found, and sentences share them."""
        nouns = {
            (each.noun if query.is_english else each.text) or _ANYTHING
            for query in map(self.reader.read, sentences)
            for each in query.subjects
        }
        return sorted(nouns or [_ANYTHING])

    def _track(self, clip: Clip, phrase: str, progress: Progress) -> Tracks:
        if self.cache is None:
            return self.phrases.track(clip, [phrase], progress)
        return self.cache.track(self.phrases, clip, [phrase], progress)

    def _more_general(self, noun: str) -> list[str]:
        """A compound's last word, and then the group of the common class that is nearest."""
        groups = dict.fromkeys(COMMON_CLASSES, _ANYTHING)
        groups |= {name: group for group, names in vocabulary.GROUPS.items() for name in names}
        groups |= dict.fromkeys(("person", "child", *vocabulary.PEOPLE), "person")
        groups |= {each: each for each in (_ANYTHING, *vocabulary.GROUPS)}
        head = noun.rpartition(" ")[2]
        nearest = (self.meanings.embed(list(groups)) @ self.meanings.embed([noun])[0]).argmax()
        return [head, list(groups.values())[nearest]]


def _merged(tracks: Tracks) -> Tracks:
    """Of tracks of one object under several phrases, the surest and longest stays."""
    scores, kept = tracks.class_scores.clone(), list[int]()
    frames = list(map(tracks.frames_of, range(len(tracks))))
    sums = [float(tracks.at("presence", row, own).sum()) for row, own in enumerate(frames)]
    spans = Spans([each.numpy() for each in frames])
    for row in sorted(range(len(tracks)), key=lambda each: -sums[each]):
        others = (each for each in spans.meeting(row, kept) if not scores[each] @ scores[row])
        twin = next((each for each in others if _are_same(tracks, each, row)), None)
        if twin is None:
            kept.append(row)
        else:
            scores[twin] += scores[row]
    return tracks.with_fields(class_scores=scores)[kept]


def _are_same(tracks: Tracks, longer: int, shorter: int) -> bool:
    frames = tracks.frames_of(shorter).numpy()
    boxes = tracks.at("boxes", np.array([[longer], [shorter]]), frames).numpy()
    if tracks.masks is None or iou(*boxes).mean() < _SAME_IOU:
        return False
    some = frames[:: -(-len(frames) // _COMPARED_FRAMES)].tolist()
    pairs = (tracks.masks.get(frame, tracks.ids[[longer, shorter]].tolist()) > 0 for frame in some)
    return bool(np.mean([mask_iou(*each.numpy()) for each in pairs]) >= _SAME_IOU)
