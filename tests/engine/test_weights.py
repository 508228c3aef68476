"""Which weights an evaluation scores, and which a training starts from."""

import shutil
from pathlib import Path

import pytest
import torch
from transformers import RobertaConfig, RobertaModel

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.data import register_mevis_folder
from mevis_ext.engine import launch
from mevis_ext.engine.trainer import Trainer
from mevis_ext.modeling import SELECTOR_REGISTRY
from mevis_ext.modeling.build import build_model, load_model, weights_to_evaluate
from mevis_ext.modeling.checkpoint import Checkpoint, CheckpointFolder
from mevis_ext.modeling.checkpoint.settings import adopt_settings
from mevis_ext.modeling.checkpoint.weights import warn_of_reset_statistics
from mevis_ext.modeling.selectors.motion import MotionSelector
from tests.support.runs import damage, rewrite, tiny_overrides, train

RELEASED = Path(__file__).parents[1] / "format_1/model.pth"
ENCODER = "MODEL.MOTION_SELECTOR.TEXT_ENCODER"
QUERIES = "tracker.mask2former.transformer_module.queries_features.weight"


@SELECTOR_REGISTRY.register()
class SameSelector(MotionSelector):
    pass


@SELECTOR_REGISTRY.register()
class HeadedSelector(MotionSelector):
    def __init__(self, cfg, embedding_dim):
        super().__init__(**MotionSelector.from_config(cfg), embedding_dim=embedding_dim)
        self.head = torch.nn.Linear(2, 2)


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoders")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    for name in "ab":
        config = RobertaConfig(vocab_size=50265, intermediate_size=16, **sizes)
        RobertaModel(config).save_pretrained(folder / name)
    return folder


@pytest.fixture(scope="module")
def first(tmp_path_factory, tiny_scenes, encoders):
    folder = tmp_path_factory.mktemp("first")
    train(tiny_scenes, folder, changes=short(encoders))
    return folder / "model_final.pth"


@pytest.fixture
def fine_tuner(tiny_scenes, tmp_path, encoders, first):
    def build(changes):
        register_mevis_folder("tiny", tiny_scenes)
        changes = short(encoders) | {"MODEL.WEIGHTS": first} | changes
        return Trainer(load_config("quickstart", tiny_overrides(tiny_scenes, tmp_path, changes)))

    return build


def short(encoders):
    return {ENCODER: encoders / "a", "SOLVER.MAX_ITER": 1, "DATASETS.TEST": "()"}


def refusal(capsys, *arguments, **options):
    with pytest.raises(SystemExit, match="1"):
        train(*arguments, **options)
    return capsys.readouterr().err


@pytest.mark.parametrize("is_frozen", [False, True])
def test_an_untrained_model_is_not_evaluated(tiny_scenes, tmp_path, encoders, capsys, is_frozen):
    changes = {ENCODER: encoders / "a", "MODEL.TRACKER.FROZEN": is_frozen}
    said = refusal(capsys, tiny_scenes, tmp_path, "--eval-only", changes=changes)
    assert "must be trained first" in said and not (tmp_path / "inference").exists()


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_weights_that_are_not_finite_are_refused(first, tmp_path, value):
    path = shutil.copy(first, tmp_path)
    rewrite(path, lambda content: content["model"][QUERIES][0].fill_(value))
    with pytest.raises(InputError, match="not finite, such as tracker"):
        load_model(path)


def test_an_evaluation_does_not_fall_back_on_an_earlier_checkpoint(tiny_run, tmp_path):
    for name in ("model_0000001.pth", "model_final.pth"):
        shutil.copy(tiny_run / name, tmp_path)
    damage(tmp_path / "model_final.pth")
    with pytest.raises(InputError, match=r"model_final\.pth is damaged.*model_0000001"):
        weights_to_evaluate(load_config("quickstart", ["OUTPUT_DIR", tmp_path]))


def test_a_fine_tuned_run_evaluates_its_own_checkpoint(first, tiny_scenes, encoders, tmp_path):
    run, own = tmp_path / "run", tmp_path / "own.yaml"
    train(tiny_scenes, run, changes=short(encoders), MODEL__WEIGHTS=first)
    train(tiny_scenes, run, "--resume", changes=short(encoders), SOLVER__MAX_ITER=2)
    own.write_text(f"_BASE_: quickstart\nOUTPUT_DIR: {run}\nMODEL: {{WEIGHTS: {first}}}")
    for file in (own, run / "config.yaml"):
        assert weights_to_evaluate(load_config(file)) == str(run / "model_final.pth")
        assert weights_to_evaluate(load_config(file, ["MODEL.WEIGHTS", first])) == str(first)
    own.write_text(own.read_text().replace(str(first), str(RELEASED)))
    assert weights_to_evaluate(load_config(own)) == str(RELEASED)

    moved = run.rename(tmp_path / "moved")
    assert str(moved / "model_final.pth") == Predictor(moved / "config.yaml").cfg.MODEL.WEIGHTS
    for each in moved.glob("*.pth"):
        each.unlink()
    with pytest.raises(InputError, match="no checkpoint to evaluate"):
        weights_to_evaluate(load_config(moved / "config.yaml"))


def test_a_run_without_a_sound_checkpoint_is_not_scored_by_its_start(first, tmp_path):
    own = tmp_path / "own.yaml"
    own.write_text(f"_BASE_: quickstart\nOUTPUT_DIR: {tmp_path}\nMODEL: {{WEIGHTS: {first}}}")
    assert weights_to_evaluate(load_config(own)) == str(first)  # No run has begun there.
    (tmp_path / "config.yaml").write_text(load_config(own).dump())
    with pytest.raises(InputError, match="no checkpoint to evaluate"):
        weights_to_evaluate(load_config(own))
    (tmp_path / "model_final.pth").write_bytes(first.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"model_final\.pth is damaged"):
        weights_to_evaluate(load_config(own))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_an_edited_config_still_tells_what_the_run_started_from(tmp_path, encoding):
    (tmp_path / "config.yaml").write_text("MODEL:\n  WEIGHTS:\xa0café.pth\n", encoding)
    assert CheckpointFolder(tmp_path).started_from("café.pth")


def test_a_config_that_cannot_tell_what_the_run_started_from_is_named(tmp_path, caplog):
    assert not CheckpointFolder(tmp_path).started_from("start.pth")
    assert not caplog.text
    (tmp_path / "config.yaml").write_text("MODEL:\n\tWEIGHTS: start.pth\n")
    assert not CheckpointFolder(tmp_path).started_from("start.pth")
    assert "config.yaml is not valid YAML" in caplog.text


@pytest.mark.parametrize("flag", ["--eval-only", "--resume"])
def test_a_moved_run_goes_on_where_it_is_unless_its_config_was_edited(
    first, tmp_path, monkeypatch, flag
):
    seen = []
    monkeypatch.setattr(launch, "_run", lambda cfg, *_: seen.append(Path(cfg.OUTPUT_DIR)))
    file = shutil.copytree(first.parent, tmp_path / "moved") / "config.yaml"
    arguments = ["train", "--config-file", str(file), flag, "DATASETS.TEST", "('tiny',)"]
    main(arguments)
    main([*arguments, "OUTPUT_DIR", "given"])
    file.write_text(file.read_text().replace(str(first.parent), "edited"))
    main(arguments)
    assert seen == [file.parent, Path("given"), Path("edited")]


@pytest.mark.parametrize("part", ["config", "model"])
def test_a_checkpoint_without_a_part_is_refused_by_name(first, tmp_path, part):
    rewrite(path := shutil.copy(first, tmp_path), lambda content: content.pop(part))
    with pytest.raises(InputError, match=f"it has no {part}"):
        Checkpoint.load(path)


def test_explicit_weights_win_over_resume(first, tiny_scenes, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Trainer, "test", lambda *_: {})
    shutil.copy(RELEASED, tmp_path / "model_final.pth")
    train(tiny_scenes, tmp_path, "--resume", "--eval-only", MODEL__WEIGHTS=first)
    said = capsys.readouterr().out
    assert f"evaluating {first}" in said and "is no checkpoint of the run in" in said


def test_a_text_encoder_is_told_by_what_it_gives(first, encoders, tmp_path):
    with pytest.raises(InputError, match=f"trained with {ENCODER} .*a'"):
        load_model(first, [ENCODER, encoders / "b"])
    copy = shutil.copytree(encoders / "a", tmp_path / "copy")
    assert load_model(first, [ENCODER, copy])[1].selector.text_encoder.feature_dim == 32


def test_a_checkpoint_wins_over_a_shipped_file_and_the_user_over_both(first, encoders):
    cfg = load_config("mevis/r50", ["MODEL.WEIGHTS", first, "MODEL.SELECTOR.THRESHOLD", 0.5])
    model = build_model(cfg)
    assert model.state_dict()[QUERIES].shape == (6, 32)
    assert (cfg.INPUT.MIN_SIZE_TEST, model.selector.threshold) == (96, 0.5)


def test_a_released_checkpoint_keeps_what_later_keys_changed():
    cfg = load_config("mevis/frozen_tracks")
    adopt_settings(cfg, Checkpoint.load(RELEASED), RELEASED)
    model, tracker = cfg.MODEL, cfg.MODEL.QUERY_TRACKER
    assert (model.SELECTOR.NAME, model.MOTION_SELECTOR.ACTIONS) == ("MotionSelector", False)
    assert tracker.DROP_NORM_ACTIVATIONS and not tracker.VIT_PYRAMID
    assert tracker.PIXEL_STD == (58.395, 57.12, 57.375)


@pytest.mark.parametrize(
    "change",
    [("MODEL.DETECTOR_TRACKER.DETECTOR", "a/b"), ("MODEL.MOTION_SELECTOR.TIME_SCALES", "(15,)")],
)
def test_a_setting_that_the_weights_depend_on_is_refused(change):
    checkpoint = Checkpoint(load_config("mevis/frozen_tracks"), {}, 0, {})
    with pytest.raises(InputError, match=f"trained with {change[0]}"):
        adopt_settings(load_config("mevis/frozen_tracks", change), checkpoint, "it")


def test_evaluation_takes_a_subclass_only_with_the_same_weights(first):
    _, model = load_model(first, ["MODEL.SELECTOR.NAME", "SameSelector"])
    stored = Checkpoint.load(first).model
    assert torch.equal(model.selector.word_input.weight, stored["selector.word_input.weight"])
    with pytest.raises(InputError, match=r"2 missing \(such as selector.head"):
        load_model(first, ["MODEL.SELECTOR.NAME", "HeadedSelector"])


def test_fine_tuning_loads_what_fits_and_lists_the_rest(fine_tuner, first, caplog):
    changes = {"MODEL.SELECTOR.NAME": "HeadedSelector", "MODEL.QUERY_TRACKER.NUM_QUERIES": 9}
    trainer = fine_tuner(changes | {"MODEL.MOTION_SELECTOR.FREEZE_TEXT_ENCODER": False})
    loaded = trainer.bare_model.state_dict()
    assert len(loaded[QUERIES]) == 9
    for name, stored in Checkpoint.load(first).model.items():
        assert torch.equal(loaded[name][: len(stored)], stored), name
    assert "not in the file: selector.head, selector.text_encoder.model\n" in caplog.text
    assert "queries_features" in caplog.text


def test_fine_tuning_keeps_another_encoders_own_statistics(fine_tuner, first, encoders, caplog):
    encoder = fine_tuner({ENCODER: encoders / "b"}).bare_model.selector.text_encoder
    assert not encoder.mean.allclose(Checkpoint.load(first).model["selector.text_encoder.mean"])
    assert "of another pretrained model: selector.text_encoder" in caplog.text


def test_fine_tuning_refuses_a_partly_frozen_tracker_and_weights_of_no_use(
    fine_tuner, first, tmp_path
):
    with pytest.raises(InputError, match="do not fit"):
        fine_tuner({"MODEL.TRACKER.FROZEN": True, "MODEL.QUERY_TRACKER.NUM_QUERIES": 9})
    path = shutil.copy(first, tmp_path / "other.pth")
    rewrite(path, lambda content: content.update(model={"weight": torch.ones(2, 2)}))
    with pytest.raises(InputError, match="none of the weights"):
        fine_tuner({"MODEL.WEIGHTS": path})


@pytest.mark.parametrize(("variance", "is_reset"), [(1.0, True), (0.7, False)])
def test_reset_statistics_are_named(variance, is_reset, caplog):
    norm = "tracker.mask2former.pixel_level_module.encoder._backbone.bn1.running_"
    weights = {f"{norm}mean": torch.zeros(3), f"{norm}var": torch.full([3], variance)}
    warn_of_reset_statistics(weights, "it")
    assert ("batch-norm statistics" in caplog.text) == is_reset
