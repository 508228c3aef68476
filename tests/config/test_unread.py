import re
from inspect import getsource

import pytest
import yaml
from detectron2.config import get_cfg
from detectron2.engine import DefaultTrainer
from detectron2.solver import build_lr_scheduler

from mevis_ext.common.errors import InputError
from mevis_ext.config import default_config, load_config
from mevis_ext.config.loading import SHIPPED_CONFIGS
from mevis_ext.config.origins import flatten
from mevis_ext.config.unread import READ, READERS, check_keys
from mevis_ext.data import MeViSDatasetMapper
from mevis_ext.engine.optimizer import build_optimizer
from mevis_ext.modeling import SELECTOR_REGISTRY, TRACKER_REGISTRY
from mevis_ext.modeling.build import build_model
from tests.support.runs import CHECKOUT

THEIRS = flatten(get_cfg())
TRACKER = "MODEL.QUERY_TRACKER"


def another(value):
    if isinstance(value, bool):
        return not value
    return (*value, 3) if isinstance(value, tuple) else "x" if isinstance(value, str) else 7


def test_every_key_of_detectron2_is_read_or_refused():
    cfg, unread = load_config("quickstart"), THEIRS.keys() - READ
    for key in unread:
        *groups, name = key.split(".")
        node = cfg
        for group in groups:
            node = node[group]
        node[name] = False if key == "MODEL.MASK_ON" else another(THEIRS[key])
    with pytest.raises(InputError) as refusal:
        check_keys(cfg)
    assert set(re.findall(r"([A-Z0-9_.]+) is ", str(refusal.value))) >= unread

    files = (
        each for each in (CHECKOUT / "mevis_ext").rglob("*.py") if each.parent.name != "config"
    )
    code = "".join(each.read_text() for each in files)
    code += getsource(build_lr_scheduler) + getsource(DefaultTrainer.auto_scale_workers)
    assert [key for key in READ & THEIRS.keys() if f".{key.split('.')[-1]}" not in code] == []


@pytest.mark.parametrize("path", sorted(SHIPPED_CONFIGS.rglob("*.yaml")), ids=lambda p: p.stem)
def test_a_shipped_config_passes_however_it_is_read(path, tmp_path, caplog):
    theirs = default_config()
    theirs.merge_from_file(str(path))
    (tmp_path / "dump.yaml").write_text(theirs.dump())
    for cfg in (theirs, load_config(tmp_path / "dump.yaml")):
        check_keys(cfg, starts_training=True)
    assert not caplog.records


def test_an_earlier_releases_dump_is_not_blamed_for_its_defaults(tmp_path, caplog):
    (path := tmp_path / "config.yaml").write_text(
        load_config("quickstart", ["MODEL.VLM_SELECTOR.FRAMES", 8]).dump()
    )
    check_keys(load_config(path))
    assert not caplog.records


def test_every_stage_is_known_to_read_some_keys():
    stages = [*TRACKER_REGISTRY, *SELECTOR_REGISTRY]
    ours = {name for name, kind in stages if kind.__module__.startswith("mevis_ext.")}
    assert ours <= set(" ".join(READERS.values()).split())


def test_the_model_refuses_with_the_key_to_use_and_the_mapper_does_not():
    cfg = load_config("quickstart", ["MODEL.PIXEL_STD", "[58, 57, 57]"])
    assert MeViSDatasetMapper(cfg).is_train
    with pytest.raises(InputError, match=f"MODEL.PIXEL_STD is .* Use {TRACKER}.PIXEL_MEAN"):
        build_model(cfg)


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("mevis/swin_tiny", [f"{TRACKER}.NUM_QUERIES", 10]),
        ("quickstart", [f"{TRACKER}.NUM_QUERIES", 10, f"{TRACKER}.PRETRAINED", "any"]),
        ("mevis/r50", [f"{TRACKER}.SCRATCH_WIDTHS", (8, 8, 8, 8)]),
        ("quickstart", ["SOLVER.STEPS", (5,)]),
        ("quickstart", ["INPUT.CROP.SIZE", [5, 6]]),
        ("quickstart", ["SOLVER.AMP.DTYPE", "float16"]),
    ],
)
def test_a_key_that_another_makes_idle_is_refused(name, overrides):
    with pytest.raises(InputError, match=f"{overrides[0]} is .* no effect while"):
        check_keys(load_config(name, overrides))


@pytest.mark.parametrize(
    "key",
    ["MODEL.BACKBONE.FREEZE_AT", "MODEL.RESNETS.DEPTH", "MODEL.PIXEL_MEAN", "SOLVER.MOMENTUM"],
)
def test_detectron2s_own_default_is_refused_where_it_is_untrue_of_the_model(key):
    with pytest.raises(InputError, match=key):
        check_keys(load_config("quickstart", [key, THEIRS[key]]))
    check_keys(load_config("quickstart", ["VERSION", 2, "MODEL.KEYPOINT_ON", False]))


def test_what_is_only_inherited_may_become_idle(caplog):
    check_keys(load_config("quickstart", [f"{TRACKER}.PRETRAINED", "any", "SOLVER.STEPS", "()"]))
    assert not caplog.records


@pytest.mark.parametrize(
    ("overrides", "is_trained_so"),
    [
        (["MODEL.DETECTOR_TRACKER.FPS", 2], False),
        (["MODEL.RESNETS.DEPTH", 18, "MODEL.TRACKER.NAME", "APlugIns"], False),
        (["MODEL.RESNETS.DEPTH", 18], True),
    ],
)
def test_what_must_pass_is_named_once(overrides, is_trained_so, caplog):
    cfg = load_config("quickstart", overrides)
    for _ in range(2):
        check_keys(cfg, trained=cfg.clone() if is_trained_so else None)
    assert [each.getMessage().split()[0] for each in caplog.records] == overrides[:1]


@pytest.mark.parametrize(
    "overrides",
    [
        ["SOLVER.BACKBONE_MULTIPLIER", 0.5],
        [f"{TRACKER}.VIT_PYRAMID", False],
        ["MODEL.IMAGE_TEXT.MODEL", "another"],
    ],
)
def test_a_key_of_a_part_that_the_model_lacks_is_named(overrides, caplog):
    cfg = load_config("quickstart", overrides)
    build_optimizer(cfg, build_model(cfg))
    assert [each.getMessage().split()[0] for each in caplog.records] == overrides[:1]


def test_a_dump_of_a_later_detectron2_loads_but_an_edit_to_it_is_checked(tmp_path):
    values = yaml.safe_load(load_config("quickstart").dump()) | {"FLOAT32_PRECISION": ""}
    values["SOLVER"] |= {"BASE_LR_END": 0.0, "NUM_DECAYS": 3}
    values["MODEL"]["ROI_BOX_HEAD"]["USE_FED_LOSS"] = False
    (path := tmp_path / "config.yaml").write_text(yaml.dump(values))
    check_keys(load_config(path), starts_training=True)
    values["MODEL"]["BACKBONE"]["FREEZE_AT"] = 0
    path.write_text(yaml.dump(values))
    with pytest.raises(InputError, match="FREEZE_BACKBONE"):
        check_keys(load_config(path), starts_training=True)
