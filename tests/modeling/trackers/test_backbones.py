"""Each kind of backbone against its publisher's way of running it, from the pixels on."""

import numpy as np
import pytest
import timm
import torch
import transformers as hf
from PIL import Image
from torch.nn import functional as F

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.modeling.trackers import QueryTracker
from mevis_ext.modeling.trackers.mask2former.backbones import pixel_statistics
from tests.support.moving_boxes import texture

PICTURE = Image.fromarray(texture(64, 96))
FRAMES = torch.from_numpy(np.array(PICTURE)).permute(2, 0, 1)[None]
ODD = {"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.3, 0.4]}


def tracker_with(**keys):
    overrides = [x for key, value in keys.items() for x in (f"MODEL.QUERY_TRACKER.{key}", value)]
    return QueryTracker(load_config("quickstart", overrides))


def feature_maps(tracker):
    """What the backbone gives in training, where a norm that is not frozen would show."""
    seen = []
    backbone = tracker.mask2former.pixel_level_module.encoder
    backbone.register_forward_hook(lambda _, __, output: seen.extend(output[0]))
    tracker.train()._propose(FRAMES)
    return seen


def processed(name):
    options = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
    return hf.AutoImageProcessor.from_pretrained(name)(PICTURE, **options)["pixel_values"]


def saved_timm(architecture, folder):
    model = timm.create_model(architecture)
    model(torch.rand(2, *model.pretrained_cfg["input_size"]))  # Gives its norms statistics.
    model.pretrained_cfg |= {"mean": ODD["image_mean"], "std": ODD["image_std"]}
    timm.models.save_for_hf(model, folder, safe_serialization=True)
    return str(folder)


@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "test_efficientnet"])
def test_a_timm_backbone_gives_timms_features(name, tmp_path):
    source = f"hf-hub:{name}"
    if "/" not in name:  # Its norms hold their activations, and its pixels are not ImageNet's.
        source = f"local-dir:{(name := saved_timm(name, tmp_path))}"
    published = timm.create_model(source, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(published))
    pixels = transform.transforms[-1](FRAMES / 255)
    _, theirs = published.forward_intermediates(pixels, indices=4)
    torch.testing.assert_close(feature_maps(tracker_with(BACKBONE=name)), theirs, atol=1e-3, rtol=0)


def test_a_resnet_gives_the_features_of_its_classifier():
    name = "microsoft/resnet-50"
    published = hf.AutoModelForImageClassification.from_pretrained(name)
    theirs = published(processed(name), output_hidden_states=True).hidden_states[1:]
    torch.testing.assert_close(feature_maps(tracker_with(BACKBONE=name)), theirs, atol=1e-3, rtol=0)


def test_a_plain_vit_gives_its_last_layer_at_several_scales():
    name = "facebook/dinov2-small"
    pixels = F.interpolate(processed(name), (4 * 14, 6 * 14), mode="bilinear")
    theirs = hf.AutoModel.from_pretrained(name)(pixels).last_hidden_state[:, 1:]
    maps = feature_maps(tracker := tracker_with(BACKBONE=name, FREEZE_BACKBONE=True))
    assert maps[0].requires_grad and not any(
        x.requires_grad for x in tracker.pretrained_parameters()
    )
    assert [tuple(each.shape[2:]) for each in maps] == [(16, 24), (8, 12), (4, 6), (2, 3)]
    torch.testing.assert_close(maps[2].flatten(2).mT, theirs, atol=1e-3, rtol=0)
    tracker.lowers_backbone = True  # As BFLOAT16_BACKBONE does.
    assert (feature_maps(tracker)[2] - maps[2]).norm() < 0.05 * maps[2].norm()


def test_a_swin_in_half_precision_loads_from_a_folder_without_the_hub(tmp_path, monkeypatch):
    config = hf.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, drop_path_rate=0.0)
    hf.AutoModelForImageClassification.from_config(config).half().save_pretrained(tmp_path)
    hf.ViTImageProcessor(**ODD).save_pretrained(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    published = hf.SwinModel.from_pretrained(tmp_path, dtype=torch.float32)
    options = {"output_hidden_states": True, "always_partition": True}
    last = published.encoder(*published.embeddings(processed(tmp_path)), **options)[0]
    ours = feature_maps(tracker_with(BACKBONE=tmp_path))[-1].flatten(2).mT
    torch.testing.assert_close(ours, F.layer_norm(last, last.shape[2:]), atol=1e-3, rtol=0)


@pytest.mark.parametrize("backbone", ["resnet", "swin"])
def test_a_whole_mask2former_gives_its_publishers_masks(tmp_path, backbone):
    stages = {"depths": [1] * 4, "out_features": ["stage1", "stage2", "stage3", "stage4"]}
    config = hf.Mask2FormerConfig(
        backbone_config=hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16, 32, 64], **stages)
        if backbone == "resnet"
        else hf.SwinConfig(embed_dim=8, num_heads=[1] * 4, **stages),
        **dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim"], 32),
        **dict.fromkeys(["encoder_layers", "decoder_layers", "num_queries"], 2),
    )
    published = hf.Mask2FormerForUniversalSegmentation(config)
    published(torch.rand(2, 3, 64, 96))  # Gives its norms statistics.
    published.eval().save_pretrained(tmp_path)
    hf.Mask2FormerImageProcessor(**ODD).save_pretrained(tmp_path)
    theirs = published(processed(tmp_path))
    objectness, *_, masks = tracker_with(PRETRAINED=tmp_path).eval()._propose(FRAMES)
    torch.testing.assert_close(masks, theirs.masks_queries_logits, atol=1e-3, rtol=1e-3)
    is_object = 1 - theirs.class_queries_logits.softmax(2)[..., -1]
    torch.testing.assert_close(objectness[:, -1].sigmoid(), is_object)


def test_only_its_own_key_lowers_a_backbone():
    released = ["MODEL.RUNTIME", "auto", "MODEL.QUERY_TRACKER.FREEZE_BACKBONE", True]
    assert not QueryTracker(load_config("quickstart", released)).lowers_backbone
    assert tracker_with(FREEZE_BACKBONE=True, BFLOAT16_BACKBONE=True).lowers_backbone


def test_pixel_statistics_that_are_out_of_reach_are_not_guessed(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="cannot load the model 'some/backbone'"):
        pixel_statistics("some/backbone")


def test_the_config_may_give_other_pixel_statistics():
    tracker = tracker_with(PIXEL_MEAN=(1, 2, 3))
    assert tracker.pixel_mean.flatten().tolist() == [1, 2, 3]
    assert tracker.pixel_std.flatten().tolist() == pytest.approx([58.395, 57.12, 57.375])
    with pytest.raises(InputError, match="three numbers"):
        tracker_with(PIXEL_STD=(1, 0, 1))


def test_a_backbone_for_one_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="frames of any size"):
        tracker_with(BACKBONE=saved_timm("vit_tiny_patch16_224", tmp_path))
