import pytest
import timm
import torch
import transformers as hf

from mevis_ext.modeling.trackers.mask2former.network import _settle_backbone, new_mask2former


def test_freezing_keeps_the_activation_inside_a_norm():
    backbone, pixels = (
        timm.create_model("test_efficientnet", features_only=True),
        torch.randn(1, 3, 64, 64),
    )
    before = backbone.eval()(pixels)[-1]
    assert torch.allclose(_settle_backbone(backbone).train()(pixels)[-1], before, atol=1e-5)
    assert not any("num_batches_tracked" in name for name in backbone.state_dict())


@pytest.mark.parametrize("kind", ["resnet", "swin"])
def test_a_backbone_loads_from_a_folder_without_the_hub(tmp_path, monkeypatch, kind):
    config = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16, 32, 64], depths=[1] * 4)
    if kind == "swin":
        config = hf.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4)
    saved = hf.AutoModelForImageClassification.from_config(config)
    saved.save_pretrained(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    sizes = {"hidden_dim": 32, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 2}
    network = new_mask2former(backbone=str(tmp_path), scratch_widths=(), **sizes)
    encoder = network.model.pixel_level_module.encoder
    assert torch.equal(next(encoder.parameters()), next(saved.parameters()))
