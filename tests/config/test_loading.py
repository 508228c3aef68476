import pytest
import yaml

from mevis_ext.common.errors import InputError
from mevis_ext.config import default_config, load_config
from mevis_ext.config.loading import SHIPPED_CONFIGS, config_from_text

TEXT = "_BASE_: quickstart.yaml\n# Modèle\nSOLVER:\n  BASE_LR: 3e-4\n  STEPS: (5, 6)\n"


@pytest.mark.parametrize("path", sorted(SHIPPED_CONFIGS.rglob("*.yaml")), ids=lambda p: p.stem)
def test_a_shipped_config_reads_the_same_by_name_and_through_detectron2(path):
    theirs = default_config()
    theirs.merge_from_file(str(path))
    assert load_config(path.relative_to(SHIPPED_CONFIGS).with_suffix("")) == theirs


def test_a_dumped_config_comes_back_whole():
    cfg = load_config("quickstart", ["OUTPUT_DIR", "2024", "SOLVER.BASE_LR", "1", "SEED", "3"])
    assert (cfg.OUTPUT_DIR, cfg.SOLVER.BASE_LR, cfg.SEED) == ("2024", 1.0, 3)
    assert yaml.safe_load(config_from_text(cfg.dump(), "dump").dump()) == yaml.safe_load(cfg.dump())


def test_a_checkpoints_config_keeps_keys_that_are_unknown_here():
    cfg = config_from_text("SOLVER: {LATER_KEY: 0.5}\nMINE: {DEPTH: 3}", "dump")
    assert (cfg.SOLVER.LATER_KEY, cfg.MINE.DEPTH) == (0.5, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_file_may_come_from_any_editor_and_extend_a_shipped_one(tmp_path, encoding):
    (tmp_path / "mine.yaml").write_text(TEXT, encoding=encoding, newline="\r\n")
    solver = load_config(tmp_path / "mine.yaml").SOLVER
    assert (solver.BASE_LR, solver.STEPS, solver.IMS_PER_BATCH) == (3e-4, (5, 6), 4)


def test_a_file_pasted_from_a_web_page(tmp_path):
    (tmp_path / "mine.yaml").write_text("SOLVER:\n\xa0 MAX_ITER:\xa07\nOUTPUT_DIR: a\xa0b", "utf-8")
    cfg = load_config(tmp_path / "mine.yaml")
    assert (cfg.SOLVER.MAX_ITER, cfg.OUTPUT_DIR) == (7, "a\xa0b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SOLVER:\n  BASE_RL: 1", "unknown config key SOLVER.BASE_RL. Did you mean SOLVER.BASE_LR"),
        ("SOLVER:\n  MAX_ITER: many", "SOLVER.MAX_ITER takes"),
        ("SOLVER:\n  MAX_ITER: 1.5", "SOLVER.MAX_ITER takes"),
        ("SOLVER: 3", "SOLVER is a group of keys"),
        ("SEED: 1\nSEED: 2", "SEED is given twice"),
        ("_BASE_: mine.yaml", "leads back to itself"),
        ("_BASE_: absent.yaml", "no config file"),
        ("SEED: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("", "must hold config keys"),
    ],
)
def test_a_wrong_file_gets_a_message(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "mine.yaml")


def test_an_override_needs_its_value():
    with pytest.raises(InputError, match="'SEED' has no partner"):
        load_config("quickstart", ["SEED"])


@pytest.mark.parametrize(
    "text", ["2024", "007", "1.10", "2026-01-02", "no", "1e3", "12:30", "0x1F"]
)
def test_a_text_key_keeps_its_spelling(tmp_path, text):
    lines = f"OUTPUT_DIR: {text}\nDATASETS:\n  TRAIN: [{text}]\n  FOLDERS:\n    {text}: {text}\n"
    (tmp_path / "a.yaml").write_text(lines)
    (tmp_path / "b.yaml").write_text(load_config(tmp_path / "a.yaml").dump())
    for name in ("a.yaml", "b.yaml"):
        cfg = load_config(tmp_path / name)
        assert (text, (text,)) == (cfg.OUTPUT_DIR, cfg.DATASETS.TRAIN)
        assert dict(cfg.DATASETS.FOLDERS) == {text: text}


def test_a_tilde_means_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.yaml").write_text("OUTPUT_DIR: ~/run\nMODEL:\n  WEIGHTS:\n")
    cfg = load_config("~/a.yaml", ["MODEL.QUERY_TRACKER.BACKBONE", "~/net"])
    assert (
        f"{tmp_path}/run",
        f"{tmp_path}/net",
    ) == (cfg.OUTPUT_DIR, cfg.MODEL.QUERY_TRACKER.BACKBONE)
    assert cfg.MODEL.WEIGHTS == ""


def test_a_renamed_key_is_read_under_its_new_name_and_a_gone_one_is_passed_over(tmp_path):
    (path := tmp_path / "old.yaml").write_text(
        "MODEL:\n  MOTION_MODEL:\n    TEXT_ENCODER: own\n    EVENTS: both\n"
    )
    cfg = load_config(path, ["MODEL.MOTION_MODEL.SENTENCES", "7"])
    assert (cfg.MODEL.READER.TEXT_ENCODER, cfg.MODEL.MOTION_MODEL.TRAJECTORIES) == ("own", 7)
