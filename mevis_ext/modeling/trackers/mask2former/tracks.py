"""From a frame's queries to `Tracks`: by their matches in training, by linking in inference."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mevis_ext.modeling.motion.camera import CameraEstimator, estimate_camera
from mevis_ext.modeling.trackers.association.queries import QueryLinker
from mevis_ext.modeling.trackers.mask2former.features import mask_boxes
from mevis_ext.modeling.trackers.mask2former.losses import QueryOutputs
from mevis_ext.structures import MaskStore, Timeline, Tracks
from mevis_ext.structures.limits import check_tracks

logger = logging.getLogger(__name__)

# A query that loses more than this share of its mask to likelier ones is a duplicate.
_MAX_SHARE_LOST = 0.4
# A track seen in fewer frames is a flicker, unless that is a quarter of the video.
_MIN_DETECTIONS = 3
_MIN_PRESENCE = 0.01


@torch.no_grad()
def distractors(proposals: QueryOutputs, matches: Tensor, count: int) -> Tensor:
    """The likeliest things that follow no annotated object, each linked through the clip.

    Data sets annotate few of the objects in view, and inference offers the selector the others
    too. A second query on an annotated object is no such thing: inference drops it.

    Args:
        matches: int64 [T, N], each object's query, or -1.

    Returns:
        int64 [T, K], likewise.
    """
    scores = proposals.objectness[-1].sigmoid()
    is_taken = (matches[..., None] == torch.arange(scores.shape[1], device=scores.device)).any(1)
    inside = (proposals.masks[-1] > 0).flatten(2).float()
    areas, ranks = inside.sum(2), scores + is_taken
    is_covered = inside @ inside.mT > _MAX_SHARE_LOST * areas[..., None]
    is_duplicate = (is_covered & (ranks[:, None] > ranks[..., None])).any(2)
    is_free = ~is_taken & ~is_duplicate & (areas > 0)
    frame = (scores * is_free).sum(1).argmax()
    chosen = (scores * is_free)[frame].topk(min(count, scores.shape[1])).indices
    similarity = torch.einsum("kd,tqd->tkq", proposals.keys[frame, chosen], proposals.keys)
    queries = similarity.masked_fill(~is_free[:, None], -torch.inf).argmax(2)
    return queries.where(is_free.gather(1, queries) & is_free[frame, chosen], -1)


def training_tracks(
    proposals: QueryOutputs,
    queries: Tensor,
    images: Tensor,
    times: Tensor,
    camera: Tensor | None = None,
) -> Tracks:
    """
    Args:
        queries: int64 [T, N], each track's query, or -1.
        images: uint8 [T, 3, H, W].
        camera: As `Scene.camera`. Without it, it is estimated between these frames.
    """
    scores = proposals.objectness[-1].detach().sigmoid()
    frames = times.argsort(stable=True).to(scores.device)  # The mapper may have shuffled them.
    queries = queries[frames].T
    # One floor for all tracks: a higher one for the annotated would give the answer away.
    presence = scores[frames, queries].clamp(min=_MIN_PRESENCE) * (queries >= 0)
    if camera is None:
        camera = estimate_camera(images[frame] for frame in frames.tolist())
    return Tracks(
        image_size=(images.shape[2], images.shape[3]),
        times=times.to(scores.device)[frames],
        camera=camera.to(scores.device),
        ids=torch.arange(len(queries), device=scores.device),
        boxes=mask_boxes(proposals.masks[-1].detach()[frames, queries].float()),
        presence=presence,
        embeddings=proposals.embeddings[frames, queries],
    )


class TrackBuilder:
    """Takes a video's frames one by one. Per frame it keeps only a few numbers for each object."""

    def __init__(
        self, image_size: tuple[int, int], times: Sequence[float], threshold: float, max_tracks: int
    ) -> None:
        self._image_size, self._times = image_size, times
        self._threshold, self._max_tracks = threshold, max_tracks
        self._estimator = CameraEstimator()
        self._linker = QueryLinker(image_size, threshold)
        self._camera: list[list[list[float]]] = []
        # By track id, then frame: the score, the box and the embedding in one row.
        self._detections: dict[int, dict[int, bytes]] = defaultdict(dict)
        self._masks: MaskStore | None = None

    def add(
        self, image: Tensor, scores: Tensor, masks: Tensor, embeddings: Tensor, keys: Tensor
    ) -> None:
        """Args: scores: [Q]. masks: [Q, h, w] logits. embeddings: [Q, D]. keys: [Q, K]."""
        kept = self._distinct(scores, masks)
        scores, masks, boxes = scores[kept], masks[kept], mask_boxes(masks[kept])
        camera = self._estimator.step(image)
        ids = self._linker.step(*(x.cpu().numpy() for x in (camera, boxes, keys[kept], scores)))
        linked = np.flatnonzero(ids >= 0)
        frame = len(self._camera)
        # Plain values, as many small tensors would pin the heap between the network's large ones.
        self._camera.append(camera.tolist())
        rows = torch.cat([scores[:, None], boxes, embeddings[kept]], dim=1).cpu().numpy()
        for query in linked:
            self._detections[int(ids[query])][frame] = rows[query].tobytes()
        self._masks = self._masks or MaskStore((masks.shape[1], masks.shape[2]))
        self._masks.put(frame, ids[linked].tolist(), masks[linked])
        check_tracks(len(self._detections), self._times[frame])

    def finish(self, embedding_dim: int) -> Tracks:
        counts = {track: len(frames) for track, frames in self._detections.items()}
        least = min(_MIN_DETECTIONS, len(self._times) / 4)
        lasting = [track for track, count in counts.items() if count >= least]
        ids = sorted(sorted(lasting, key=lambda track: -counts[track])[: self._max_tracks or None])
        if dropped := len(lasting) - len(ids):
            logger.warning("MODEL.QUERY_TRACKER.MAX_TRACKS leaves out %d tracks", dropped)
        times = torch.tensor(self._times, dtype=torch.float32)
        found = [self._detections[track] for track in ids]
        tables = [
            np.frombuffer(b"".join(x.values()), np.float32).reshape(len(x), -1) for x in found
        ]

        def timeline(columns: int | slice, *shape: int) -> Timeline:
            rows = zip(found, tables, strict=True)
            return Timeline.of_rows(
                times, ((np.array([*x]), y[:, columns]) for x, y in rows), shape
            )

        return Tracks(
            image_size=self._image_size,
            times=times,
            camera=torch.tensor(self._camera),
            ids=torch.tensor(ids, dtype=torch.int64),
            boxes=timeline(slice(1, 5), 4),
            presence=timeline(0),
            embeddings=timeline(slice(5, None), embedding_dim),
            masks=self._masks,
            **self._estimator.marks(),
        )

    def _distinct(self, scores: Tensor, masks: Tensor) -> Tensor:
        """The likely queries that have a mask of their own."""
        kept = torch.nonzero(scores >= self._threshold / 2)[:, 0]
        kept = kept[masks[kept].flatten(1).amax(1) > 0]
        inside = (masks[kept] > 0).flatten(1)
        claims = masks[kept].flatten(1).sigmoid() * scores[kept, None] * inside
        # Worst first, one at a time: of two twins that each lose half, one must stay.
        while len(kept) > 1:
            lost = (inside & (claims < claims.amax(0))).sum(1) / inside.sum(1)
            if lost.max() <= _MAX_SHARE_LOST:
                break
            others = torch.arange(len(kept), device=kept.device) != lost.argmax()
            kept, inside, claims = kept[others], inside[others], claims[others]
        return kept
