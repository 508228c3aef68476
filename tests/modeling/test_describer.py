from dataclasses import replace

import pytest
import torch
from transformers import (
    CLIPConfig,
    CLIPImageProcessor,
    CLIPModel,
    GPT2Config,
    GPT2LMHeadModel,
    ResNetConfig,
    ResNetModel,
)

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.data.datasets.catalog import register_config_datasets
from mevis_ext.describer.crop_encoder import CropEncoder
from mevis_ext.describer.data.batch import Batch
from mevis_ext.describer.data.sources import load_source
from mevis_ext.describer.data.vocabulary import build_tokenizer
from mevis_ext.describer.task import build_train_loader
from mevis_ext.engine.optimizer import build_optimizer
from mevis_ext.modeling.build import build_model
from tests.support.describer import SETS, shared_workbench


@pytest.fixture
def bench(tmp_path_factory):
    return shared_workbench(tmp_path_factory.getbasetemp())


def one_of_each(cfg, model):
    return [load_source(cfg, val, model.tokenizer)[0] for _, val in SETS.values()]


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    """Unlike a Llama it has absolute positions, and here too few embeddings for its tokenizer."""
    folder = tmp_path_factory.mktemp("gpt2")
    torch.manual_seed(0)
    sizes = {"vocab_size": 258, "n_embd": 32, "n_layer": 1, "n_head": 2, "initializer_range": 0.3}
    GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=1)).save_pretrained(folder)
    build_tokenizer("").save_pretrained(folder)
    return folder


def test_default_models_take_a_real_step(bench):
    changes = ["DATASETS.FOLDERS.one_step", bench.folder / "val", "DATASETS.TRAIN", ["one_step"]]
    small = ["SOLVER.IMS_PER_BATCH", 1, "INPUT.TRACK_CROPS", 1, "DATALOADER.NUM_WORKERS", 0]
    cfg = load_config("describer/objects", [*changes, *small, "INPUT.TRACK_POINTS", 2])
    register_config_datasets(cfg)
    model = build_model(cfg).train()
    batch, optimizer = next(iter(build_train_loader(cfg))), build_optimizer(cfg, model)
    loss = model(batch)["loss_text"]
    loss.backward()
    assert all(parameter.grad.any() for parameter in model.parameters())
    optimizer.step()
    with torch.no_grad():
        assert model(batch)["loss_text"] < loss
    assert sorted({group["lr"] for group in optimizer.param_groups}) == pytest.approx([1e-4, 1e-3])
    assert not any(key.startswith("encoder") for key in model.state_dict())


@pytest.mark.parametrize("is_gpt2", [False, True])
def test_batching_changes_neither_loss_nor_sentence(bench, gpt2, is_gpt2):
    changes = [
        "MODEL.DESCRIBER.LANGUAGE_MODEL",
        gpt2,
        "MODEL.DESCRIBER.SCRATCH_LAYERS",
        2,
    ] * is_gpt2
    cfg = bench.config("objects", *changes, "MODEL.DESCRIBER.MAX_NEW_TOKENS", 12)
    torch.manual_seed(0)
    model = build_model(cfg)
    samples = one_of_each(cfg, model)
    alone = [Batch.of([sample]) for sample in samples]
    together = Batch.of(samples)
    losses = torch.cat([model.token_losses(batch) for batch in alone])
    torch.testing.assert_close(model.token_losses(together), losses, atol=1e-4, rtol=1e-4)
    assert model(together) == [model(batch)[0] for batch in alone]
    assert any(model(together))
    assert all(sentence.isprintable() for sentence in model(together))


def test_loss_is_the_language_models_own(bench):
    cfg = bench.config("objects")
    model = build_model(cfg)
    samples = one_of_each(cfg, model)
    batch = Batch.of([replace(s, crops=s.crops[:0], positions=s.positions[:0]) for s in samples])
    own = model.language_model.model(input_ids=batch.input_ids, labels=batch.labels).loss
    torch.testing.assert_close(model.train()(batch)["loss_text"], own)


def test_sentence_does_not_depend_on_the_answer(bench):
    cfg = bench.config("objects", "MODEL.DESCRIBER.MAX_NEW_TOKENS", 8)
    model = build_model(cfg)
    batch = Batch.of(one_of_each(cfg, model))
    assert model(replace(batch, input_ids=batch.input_ids.where(batch.labels < 0, 9))) == model(
        batch
    )


@pytest.mark.parametrize("lacks", ["crops", "labels"])
def test_every_parameter_gets_a_gradient_from_any_batch(bench, lacks):
    cfg = bench.config("objects", "MODEL.ACTIVATION_CHECKPOINTING", True)
    model = build_model(cfg).train()
    assert model.language_model.model.is_activation_checkpointing
    sample = one_of_each(cfg, model)[0]
    changes = {
        "crops": {"crops": sample.crops[:0], "positions": sample.positions[:0]},
        "labels": {"labels": torch.full_like(sample.labels, -100)},
    }
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(Batch.of([replace(sample, **changes[lacks])]))["loss_text"]
    loss.backward()
    assert loss.dtype == torch.float32
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_cached_features_equal_fresh_ones_and_stay_within_their_memory(bench):
    name, crops = (
        str(bench.folder / "encoder"),
        torch.randint(256, (5, 3, 28, 28), dtype=torch.uint8),
    )
    cached, encoded = CropEncoder(name, 28, 2, cache_bytes=3 * 4 * 4 * 32), []
    cached.model.module.register_forward_hook(lambda *call: encoded.append(len(call[2][0])))
    cached(crops)
    torch.testing.assert_close(cached(crops.flip(0)), CropEncoder(name, 28, 2)(crops).flip(0))
    assert encoded == [5, 2]


def test_clip_can_be_the_encoder_but_a_resnet_cannot(tmp_path):
    sizes = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    vision = {**sizes, "image_size": 32, "patch_size": 8}
    CLIPModel(CLIPConfig(text_config=sizes, vision_config=vision)).save_pretrained(tmp_path)
    CLIPImageProcessor().save_pretrained(tmp_path)
    crops = torch.zeros(1, 3, 48, 48, dtype=torch.uint8)
    assert CropEncoder(str(tmp_path), 48, 3)(crops).shape == (1, 9, 8)

    ResNetModel(ResNetConfig(hidden_sizes=[8], depths=[1])).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not a plain vision transformer"):
        CropEncoder(str(tmp_path), 48, 3)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("CROP_SIZE", 30),
        ("CROP_CELLS", 3),
        ("CROP_CELLS", 0),
        ("SCRATCH_WIDTH", 20),
        ("MAX_LENGTH", 9999),
    ],
)
def test_sizes_that_cannot_work_are_named(bench, key, value):
    with pytest.raises(InputError, match=key):
        build_model(bench.config("objects", f"MODEL.DESCRIBER.{key}", value))
