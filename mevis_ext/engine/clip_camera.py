"""The camera's motion over a training clip, as inference would find it: from frame to frame."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode

from mevis_ext.common.cache import Cache, digest
from mevis_ext.data.datasets.video import video_of
from mevis_ext.data.frames import frame_size, read_frame, to_tensor
from mevis_ext.data.loaders import TrainLoader, build_mapper, build_train_loader
from mevis_ext.modeling.motion.camera import LONG_SIDE, estimate_camera
from mevis_ext.modeling.motion.compensation import accumulate

Record = dict[str, Any]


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

    def __call__(self, record: Record) -> Record:
        mapped = self.mapper(record)
        scene = mapped["scene"]
        if scene.views is None or video_of(record).is_still:  # The tracker estimates it then.
            return mapped
        order = scene.times.argsort(stable=True).numpy()
        from_first = accumulate(self._camera(record["file_names"]))[mapped["frame_idx"]]
        poses = (scene.views.numpy() @ from_first)[order]
        steps = poses @ np.linalg.pinv(np.concatenate([poses[:1], poses[:-1]]))
        return mapped | {"scene": replace(scene, camera=torch.from_numpy(steps[:, :2]).float())}

    def _camera(self, files: Sequence[str]) -> np.ndarray:
        key = digest("camera", [(x, os.path.exists(x) and os.path.getmtime(x)) for x in files])
        if (stored := self.cache.get("detections", key)) is None:
            side = max(size := frame_size(files[0]))
            reduction = next((each for each in (8, 4, 2) if side / each >= LONG_SIDE), 1)
            images = (to_tensor(read_frame(each, size, reduction)) for each in files)
            self.cache.put("detections", key, stored := estimate_camera(images).numpy().tobytes())
        return np.frombuffer(stored, np.float32).reshape(-1, 2, 3)
