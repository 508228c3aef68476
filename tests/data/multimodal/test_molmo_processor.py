import hashlib

import numpy as np
import pytest
import torch
from PIL import Image

from mevis_ext.data.multimodal.molmo_processor import (
    EXTRA_TOKENS,
    MolmoImageProcessor,
    MolmoProcessor,
    get_special_token_ids,
    select_tiling,
)
from tests.support.multimodal import (
    GPT2,
    ROBERTA,
    assert_matches_floats,
    golden_cases,
    gradient,
    gradient_image,
    save_turned,
    shared_tokenizer,
)

TINY = {
    "base_image_input_size": (16, 16),
    "image_patch_size": 2,
    "overlap_margins": (2, 2),
    "image_token_length_h": 4,
    "image_token_length_w": 4,
    "max_crops": 4,
}


def tokenizer_of(name, unset_bos=False):
    tokenizer = shared_tokenizer(name, "molmo without BOS" if unset_bos else "molmo")
    if unset_bos:
        tokenizer.bos_token = None
    tokenizer.add_tokens(list(EXTRA_TOKENS), special_tokens=True)
    return tokenizer


def tiny(name=GPT2, **settings):
    return MolmoProcessor(MolmoImageProcessor(**TINY | settings), tokenizer_of(name))


def assert_matches_ints(tensor, expected):
    values = tensor.tolist()
    found = {
        "shape": list(tensor.shape),
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "sha256": hashlib.sha256(tensor.numpy().astype("<i8").tobytes()).hexdigest(),
        "values": values,
        "head": values[:4],
        "tail": values[-14:],
    }
    assert {key: found[key] for key in expected} == expected


@golden_cases("molmo_processor")
def test_matches_the_golden_case(inputs, expected):
    if inputs["call"] == "select_tiling":
        assert select_tiling(*inputs["args"]) == tuple(expected["tiling"])
        return
    tokenizer = tokenizer_of(inputs["tokenizer"], inputs["unset_bos"])
    image = None
    if inputs["image"]:
        shape = dict(inputs["image"])
        mode = shape.pop("pil_mode", None)
        image = gradient_image(**shape, mode=mode) if mode else gradient(**shape)
    processor = MolmoProcessor(MolmoImageProcessor(), tokenizer)
    result = processor.process(text=inputs["text"], images=image, **inputs["kwargs"])
    assert result.keys() == expected.keys()
    for key, tensor in result.items():
        check = assert_matches_floats if tensor.is_floating_point() else assert_matches_ints
        check(tensor, expected[key])


def test_exif_rotation_is_applied(tmp_path):
    save_turned(tmp_path / "turned.png", height=13, width=31)
    with Image.open(tmp_path / "turned.png") as turned:
        crops = tiny().process("Hi", turned)["images"]
    assert torch.equal(crops, tiny().process("Hi", np.rot90(gradient(13, 31), -1))["images"])


def test_bos_id_zero_is_a_bos():
    assert tiny(ROBERTA).process("Hi")["input_ids"][0] == 0


def test_each_image_points_at_its_own_tokens():
    processor, images = tiny(), (gradient(13, 31), gradient(22, 23))
    both = processor.process("Hi", images)
    first, second = (processor.process("Hi", image) for image in images)
    shift = len(both["input_ids"]) - len(second["input_ids"])
    shifted = second["image_input_idx"].where(
        second["image_input_idx"] < 0, second["image_input_idx"] + shift
    )
    assert torch.equal(both["image_input_idx"], torch.cat([first["image_input_idx"], shifted]))
    assert torch.equal(
        both["image_masks"], torch.cat([first["image_masks"], second["image_masks"]])
    )
    fed = both["image_input_idx"][both["image_input_idx"] != -100].sort().values
    patches = both["input_ids"] == processor.special_token_ids["<im_patch>"]
    assert fed.tolist() == patches.nonzero()[:, 0].tolist()


def test_call_can_turn_the_padding_mask_off():
    assert "image_masks" not in tiny().process("Hi", gradient(9, 9), image_padding_mask=False)


def test_call_arguments_come_first_and_the_constructors_next():
    processor, image = tiny(max_crops=2, image_padding_mask=False), gradient(13, 60)
    assert len(processor.process("Hi", image, max_crops=4)["images"]) == 5
    assert len(processor.process("Hi", image)["images"]) == 3
    assert "image_masks" not in processor.process("Hi", image)

    plain = tiny(do_normalize=False).process("Hi", image)["images"]
    assert 0 == plain.min() < plain.max() <= 1
    own = tiny(image_mean=(0.5,) * 3, image_std=(0.25,) * 3).process("Hi", image)["images"]
    torch.testing.assert_close(own, (plain - 0.5) / 0.25)


def test_side_below_the_overlap_still_gets_tiles():
    assert len(tiny().process("Hi", gradient(5, 32))["images"]) == 1 + 3


def test_resized_side_is_at_least_one_pixel():
    result = tiny(do_normalize=False).process("Hi", np.full((1, 500, 3), 255))
    assert result["images"][0].sum() == pytest.approx(16 * 3)


def test_no_text_and_no_images_are_empty():
    processor = tiny()
    result = processor.process(None, [])
    assert list(result) == ["input_ids"]
    assert processor.tokenizer.decode(result["input_ids"][1:]) == " User:  Assistant:"


def test_ids_of_text_alone_are_int64():
    plain = {"message_format": None, "always_start_with_space": False}
    assert tiny().process("Hi")["input_ids"].dtype == torch.int64
    assert tiny().process("", **plain)["input_ids"].dtype == torch.int64


def test_one_number_gives_both_sides_of_a_crop():
    assert tiny(base_image_input_size=16).image_processor == tiny().image_processor


def test_patches_go_back_together_as_crops():
    processor, image = MolmoImageProcessor(**TINY, do_normalize=False), gradient(16, 16)
    crop = processor.to_crops(processor.preprocess(image).patches)[0]
    torch.testing.assert_close(crop.permute(1, 2, 0), torch.from_numpy(image) / 255)


@pytest.mark.parametrize(
    "settings",
    [
        {"base_image_input_size": (16, 20)},
        {"base_image_input_size": (18, 18)},
        {"image_patch_size": 3},
        {"overlap_margins": (1, 1)},
        {"overlap_margins": (4, 4)},
        {"image_token_length_w": 8},
        {"max_crops": 0},
    ],
)
def test_impossible_geometry_is_refused(settings):
    with pytest.raises(ValueError):
        tiny(**settings)
    with pytest.raises(ValueError):
        tiny().process("Hi", gradient(9, 9), **settings)


@pytest.mark.parametrize("image", [np.zeros((4, 4)), np.zeros((0, 4, 3)), np.full((4, 4, 3), 256)])
def test_array_that_is_no_image_is_refused(image):
    with pytest.raises(ValueError, match="an image"):
        tiny().process("Hi", image)


def test_unknown_settings_are_refused():
    with pytest.raises(NotImplementedError, match="chatml"):
        tiny().process("Hi", message_format="chatml")
    with pytest.raises(TypeError, match="max_crop"):
        tiny().process("Hi", max_crop=2)


def test_special_tokens_must_be_single_tokens():
    with pytest.raises(ValueError, match="<im_patch>"):
        get_special_token_ids(shared_tokenizer(GPT2, "chat"))
