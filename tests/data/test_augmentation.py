import cv2
import numpy as np
import pytest
import torch
from detectron2.data import transforms as T

from benchmarks.plain_mapper import plain_clip, psnr
from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.data import build_augmentation
from mevis_ext.data.transforms.clip_reader import ClipReader
from mevis_ext.data.transforms.plan import draw_plan
from tests.support.records import make_mapper, make_record

pytestmark = pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")


class Invert(T.Augmentation):
    """Of a kind that the mapper does not know, and drawn from the pixels."""

    def get_transform(self, image):
        return T.BlendTransform(255 - image, np.random.uniform(0.2, 0.4), 0.6)


class Shift(T.Augmentation):
    def get_transform(self, image):
        return T.CropTransform(np.random.randint(20), 0, image.shape[1] - 20, image.shape[0])


def from_config(*overrides):
    return build_augmentation(load_config("base", overrides), is_train=True)


EXTRAS = ["brightness", "contrast", "saturation", "rotation"]
CHAINS = {
    "published": from_config(),
    "extras": from_config("INPUT.AUGMENTATIONS", EXTRAS),
    "jitter": from_config("INPUT.LSJ_AUG.ENABLED", True, "INPUT.LSJ_AUG.IMAGE_SIZE", 384),
    "vertical": [T.RandomFlip(horizontal=False, vertical=True), T.Resize((101, 333))],
    "unknown": [T.Resize((200, 300)), Invert(), Shift(), T.RandomFlip()],
    "transforms": [T.AugmentationList([T.CropTransform(51, 33, 700, 500)]), T.HFlipTransform(700)],
}


@pytest.mark.parametrize("chain", CHAINS)
def test_the_fast_route_agrees_with_detectron2s(tmp_path, chain):
    record = make_record(tmp_path, [{1: (401, 203, 803, 555)}], (721, 1283), extension="jpg")
    reader = ClipReader(record["file_names"], 0, "RGB")
    for seed in range(4):
        np.random.seed(seed)
        plain = plain_clip(record, [0], CHAINS[chain])
        np.random.seed(seed)
        plan = draw_plan(CHAINS[chain], reader.size, lambda *_: True, lambda p: reader.pixels(0, p))
        assert psnr(reader.image(0, plan), plain["image"][0]) >= 30
        mask = np.zeros(plan.size, bool)
        reader.paint(record["annotations"][0][0]["segmentation"], 0, plan, mask)
        wrong = (mask != plain["gt_masks_merge"][0][0].numpy()).astype(np.uint8)
        assert not cv2.erode(wrong, np.ones((3, 3)), borderValue=0).any()


@pytest.mark.parametrize("chain", CHAINS)
def test_augmentations_are_drawn_once_for_a_clip(tmp_path, chain):
    record = make_record(tmp_path, [{1: (200, 100, 500, 400)}] * 2, (540, 760), extension="jpg")
    clip = make_mapper(CHAINS[chain])(record)
    assert torch.equal(*clip["image"]) and torch.equal(*clip["gt_masks_merge"])


def test_image_and_mask_stay_aligned(tmp_path):
    record = make_record(tmp_path, [{1: (801, 303, 1203, 755)}], (1080, 1920), extension="jpg")
    mapper = make_mapper(CHAINS["published"], sampling_frame_num=1)
    for _ in range(6):
        clip = mapper(record)
        wrong = (clip["image"][0][0] > 127) != clip["gt_masks_merge"][0][0].bool()
        assert not cv2.erode(wrong.numpy().astype(np.uint8), np.ones((2, 2)), borderValue=0).any()


@pytest.mark.parametrize("change", [T.RandomSaturation(0.2, 0.4), Invert()])
def test_a_colour_change_leaves_no_ghost_of_another_frame(tmp_path, change):
    record = make_record(tmp_path, [{1: (0, 0, 20, 20)}, {1: (50, 30, 70, 50)}])
    first, second = make_mapper([change])(record)["image"]
    assert torch.equal(first[:, :20, :20], second[:, 30:50, 50:70])


@pytest.mark.parametrize(
    "overrides",
    [
        ("INPUT.RANDOM_FLIP", "sideways"),
        ("INPUT.AUGMENTATIONS", ["blur"]),
        ("INPUT.MIN_SIZE_TRAIN_SAMPLING", "range_by_clip"),
        ("INPUT.CROP.TYPE", "round"),
    ],
)
def test_a_wrong_option_is_named(overrides):
    with pytest.raises(InputError, match=overrides[0].removesuffix("_SAMPLING")):
        from_config(*overrides)
