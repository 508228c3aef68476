"""The camera's motion over a training clip, as inference would find it: from frame to frame."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from detectron2.config import CfgNode

from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.errors import FrameError
from mevis_ext.common.fingerprint import digest_code
from mevis_ext.data.datasets.video import DEFAULT_FPS, video_of
from mevis_ext.data.frames import read_frame, to_tensor
from mevis_ext.data.loaders import Record, TrainLoader, build_mapper, build_train_loader
from mevis_ext.data.video_frames import files_of
from mevis_ext.modeling.motion.camera import LONG_SIDE, CameraEstimator
from mevis_ext.modeling.motion.compensation import accumulate


def build_clip_loader(cfg: CfgNode) -> TrainLoader:
    if not cfg.INPUT.WHOLE_VIDEO_CAMERA:
        return build_train_loader(cfg)
    cache = Cache(cfg.MODEL.TRACKER.CACHE_DIR)
    return build_train_loader(cfg, WithCamera(build_mapper(cfg, is_train=True), cache))


@dataclass(frozen=True)
class WithCamera:
    """A mapper whose scenes have a `camera`. Each video is gone through once."""

    mapper: Callable[[Record], Record]
    cache: Cache
    code: str = field(default_factory=lambda: digest_code(_estimate), init=False)

    def __call__(self, record: Record) -> Record:
        mapped = self.mapper(record)
        scene, video = mapped["scene"], video_of(record)
        if scene.views is None or video.is_still:  # The tracker estimates it then.
            return mapped
        order = scene.times.argsort(stable=True).numpy()
        size, stride = (mapped["height"], mapped["width"]), max(1, round(video.fps / DEFAULT_FPS))
        from_first = self._poses(record["file_names"], size, stride)[mapped["frame_idx"]]
        poses = (scene.views.numpy() @ from_first)[order]
        steps = poses @ np.linalg.pinv(np.concatenate([poses[:1], poses[:-1]]))
        return mapped | {"scene": replace(scene, camera=torch.from_numpy(steps[:, :2]).float())}

    def _poses(self, files: Sequence[str], size: tuple[int, int], stride: int) -> np.ndarray:
        stamps = [(x, os.path.exists(x) and os.path.getmtime(x)) for x in files_of(files)]
        key = digest(self.code, stamps, len(files), size, stride)
        if (stored := self.cache.get("detections", key)) is None:
            self.cache.put("detections", key, stored := _estimate(files, size, stride).tobytes())
        return np.frombuffer(stored).reshape(-1, 3, 3)


def _estimate(files: Sequence[str], size: tuple[int, int], stride: int) -> np.ndarray:
    """[T, 3, 3], the maps from the first frame to each, measured at every `stride`th.

    Those between are interpolated, and so is one that cannot be read.
    """
    reduction = next((each for each in (8, 4, 2) if max(size) / each >= LONG_SIDE), 1)
    estimator, steps = CameraEstimator(), {}
    for frame in sorted({*range(0, len(files), stride), len(files) - 1}):
        with suppress(FrameError):
            steps[frame] = estimator.step(to_tensor(read_frame(files[frame], size, reduction)))
    steps = steps or {0: torch.eye(2, 3)}
    measured = accumulate(np.stack(list(steps.values()))).reshape(-1, 9)
    columns = [np.interp(range(len(files)), list(steps), each) for each in measured.T]
    return np.stack(columns, axis=1).reshape(-1, 3, 3)
