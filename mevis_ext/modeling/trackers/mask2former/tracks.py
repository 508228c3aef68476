"""From a frame's queries to `Tracks`: by their matches in training, by linking in inference."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mevis_ext.modeling.motion.camera import CameraEstimator, estimate_camera
from mevis_ext.modeling.trackers.association.queries import QueryLinker
from mevis_ext.modeling.trackers.mask2former.features import mask_boxes
from mevis_ext.modeling.trackers.mask2former.losses import Proposals
from mevis_ext.structures import MaskStore, Tracks

# A query that loses more than this share of its mask to likelier ones is a duplicate.
_MAX_SHARE_LOST = 0.4
# A track seen in fewer frames is a flicker, unless that is a quarter of the video.
_MIN_DETECTIONS = 3


def matched_tracks(
    proposals: Proposals,
    matches: Tensor,
    images: Tensor,
    times: Tensor,
    camera: Tensor | None = None,
) -> Tracks:
    """One track for each object, then one of each frame's best query that follows none.

    Args:
        matches: int64 [T, N], each object's query, or -1.
        images: uint8 [T, 3, H, W].
        camera: As `Scene.camera`. Without it, it is estimated between these frames.
    """
    scores = proposals.objectness[-1].detach().sigmoid()
    frames = times.argsort(stable=True).to(scores.device)  # The mapper may have shuffled them.
    taken = (matches[..., None] == torch.arange(scores.shape[1], device=scores.device)).any(1)
    spare_scores, spare = scores.masked_fill(taken, 0).max(1)
    queries = torch.cat([matches, spare[:, None]], dim=1)[frames].T
    presence = scores[frames, queries].clamp(min=0.25) * (queries >= 0)
    presence[-1] = spare_scores[frames]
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

    def __init__(self, image_size: tuple[int, int], threshold: float, max_tracks: int) -> None:
        self._image_size, self._threshold, self._max_tracks = image_size, threshold, max_tracks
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

    def finish(self, times: Sequence[float], embedding_dim: int) -> Tracks:
        counts = {track: len(frames) for track, frames in self._detections.items()}
        lasting = [
            t for t, count in counts.items() if count >= min(_MIN_DETECTIONS, len(times) / 4)
        ]
        ids = sorted(sorted(lasting, key=lambda track: -counts[track])[: self._max_tracks])
        rows = np.zeros((len(ids), len(times), 5 + embedding_dim), np.float32)
        for row, track in enumerate(ids):
            for frame, detection in self._detections[track].items():
                rows[row, frame] = np.frombuffer(detection, np.float32)
        table = torch.from_numpy(rows)
        return Tracks(
            image_size=self._image_size,
            times=torch.tensor(times, dtype=torch.float32),
            camera=torch.tensor(self._camera),
            ids=torch.tensor(ids, dtype=torch.int64),
            boxes=table[..., 1:5],
            presence=table[..., 0],
            embeddings=table[..., 5:],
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
