from dataclasses import replace

import numpy as np
import pytest
import torch
from detectron2.data import transforms as T
from PIL import Image

from mevis_ext.common.cache import Cache
from mevis_ext.data import MeViSDatasetMapper
from mevis_ext.data.datasets.video import video_of
from mevis_ext.engine.data.clip_camera import WithCamera
from tests.support.moving_boxes import texture
from tests.support.records import make_record


@pytest.mark.parametrize("fps", [6, 18])
@pytest.mark.parametrize(
    ("augmentations", "per_frame"),
    [([], -5 / 80), ([T.CropTransform(10, 0, 40, 60), T.HFlipTransform(40)], 5 / 40)],
)
def test_a_clip_has_the_camera_of_all_frames_between_its_own(
    tmp_path, augmentations, per_frame, fps
):
    record, ground = make_record(tmp_path, [{5: (20, 15, 40, 45)}] * 40), texture(60, 300)
    for frame, name in enumerate(record["file_names"]):
        Image.fromarray(ground[:, 5 * frame :][:, :80]).save(name)
    record["video"] = replace(video_of(record), fps=fps)
    options = {"image_format": "RGB", "sampling_frame_spread": True, "sampling_frame_shuffle": True}
    mapper = MeViSDatasetMapper(
        True, True, augmentations=augmentations, sampling_frame_num=3, **options
    )
    for _ in range(2):  # The second time, from the cache.
        mapped = WithCamera(mapper, Cache(tmp_path / "cache"))(record)
        steps = np.diff(sorted(mapped["frame_idx"]))
        assert torch.allclose(mapped["scene"].camera[0], torch.eye(2, 3), atol=1e-6)
        assert mapped["scene"].camera[1:, 0, 2].numpy() == pytest.approx(
            per_frame * steps, rel=0.05
        )
