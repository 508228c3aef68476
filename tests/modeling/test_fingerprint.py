from dataclasses import replace
from importlib import import_module

import pytest
from safetensors.torch import load_file, save_file

from mevis_ext.common.fingerprint import digest_code, read_package
from mevis_ext.common.plugins import load_plugins
from mevis_ext.config import load_config
from mevis_ext.modeling.build import build_model
from mevis_ext.modeling.encoders import runtime
from mevis_ext.modeling.fingerprint import fingerprint
from mevis_ext.modeling.motion.network import MotionModel
from mevis_ext.modeling.renderers import Sam2Renderer
from mevis_ext.modeling.track_cache import TrackCache
from mevis_ext.modeling.trackers.sam3 import Sam3Tracker
from tests.support.color_stages import ColorTracker
from tests.support.edits import edited
from tests.support.moving_boxes import Thing, clip_from, texture, tracks_of

CLIP, TRACKS = clip_from([texture(24, 24)]), tracks_of(Thing("car", ((0.2, 0.3), (0.7, 0.3))))


@pytest.fixture
def keys(monkeypatch):
    """What the default pipeline names each kind of result by. No model is run."""
    # These take seconds to find, and here they would be found again after each edit.
    facts = {"_is_open": False, "_class_names": ["car"]}
    monkeypatch.setattr(runtime.PublicModel, "facts", lambda _, find: facts[find.__name__])

    def find(*overrides):
        read_package()
        monkeypatch.setattr(runtime, "_SHARED", {})
        cfg = load_config("zero_shot", ["MODEL.DEVICE", "cpu", *overrides])
        model = build_model(cfg)
        tracker = model.tracker
        return {
            "detections": tracker.detector.digest,
            "features": tracker.sam.digest,
            "appearance": model.selector.image_text.digest,
            "tracks": model.cache.path(tracker, CLIP, []).name,
            "masks": model.renderer._video_key(CLIP, TRACKS),
            "answers": fingerprint(cfg, model),
        }

    return find


def changed(before, after):
    return {kind for kind in before if before[kind] != after[kind]}


def test_an_edit_renames_what_that_code_makes_and_nothing_else(keys):
    before = keys()
    for file, kinds in {
        "selectors/ranking/features.py": "answers",
        "selectors/ranking/choice.py": "answers",
        "selectors/vlm/dialogue.py": "",
        "common/errors.py": "",
        "association/stitching.py": "tracks answers",
        "proposals/detectors.py": "detections tracks answers",
        "renderers/sam2/flow.py": "masks answers",
        "encoders/sam2/graphs.py": "features tracks masks answers",
    }.items():
        with edited(file):
            assert changed(before, keys()) == set(kinds.split()), file


def test_a_key_counts_unless_it_changes_no_answer(keys, tmp_path):
    before = keys()
    where = ["OUTPUT_DIR", "elsewhere", "MODEL.TRACKER.CACHE_DIR", str(tmp_path)]
    assert keys(*where, "MODEL.VLM_SELECTOR.FRAMES", 3) == before
    assert changed(before, keys("MODEL.SELECTOR.THRESHOLD", 0.7)) == {"answers"}
    assert changed(before, keys("MODEL.DETECTOR_TRACKER.MAX_GAP", 1.0)) == {"tracks", "answers"}


def test_tracks_of_movers_follow_sam_2(keys):
    fast = ["MODEL.QUALITY", "fast"]
    assert "tracks" in changed(keys(*fast), keys(*fast, "MODEL.SAM2_RENDERER.IMAGE_SIZE", 256))


def test_masks_follow_the_cameras_motion():
    renderer = Sam2Renderer(load_config("zero_shot"))
    panned = TRACKS.with_fields(camera=TRACKS.camera + 0.01)
    assert renderer._video_key(CLIP, panned) != renderer._video_key(CLIP, TRACKS)


def test_a_key_that_only_a_plugin_reads_counts():
    def named(*overrides):
        return fingerprint(load_config("zero_shot", overrides))

    load_plugins(["tests.support.color_stages"])
    assert named("SEED", 1) != named("SEED", 2)
    assert named("TEST.DETECTIONS_PER_IMAGE", 3) != named() == named("TEST.EVAL_PERIOD", 7)


def test_sam3s_tracks_outlast_an_edit_of_the_selectors_keys():
    before = digest_code(Sam3Tracker)
    with edited("config/zero_shot.py"):
        read_package()
        assert digest_code(Sam3Tracker) == before


def test_a_file_that_the_config_names_counts_by_its_content(keys, tmp_path):
    def with_weights(folder, factor):
        (path := tmp_path / folder / "motion.safetensors").parent.mkdir(exist_ok=True)
        save_file({name: factor * x for name, x in load_file(MotionModel.shipped).items()}, path)
        return keys("MODEL.MOTION_MODEL.WEIGHTS", str(path))

    before = with_weights("a", 1)
    assert with_weights("b", 1) == before
    assert changed(before, with_weights("a", 2)) == {"answers"}


def test_a_plugins_tracks_follow_its_code_and_its_frames_but_no_selector():
    def path(clip=CLIP):
        return TrackCache().path(ColorTracker(None), clip, [])

    before = path()
    with edited("support/color_stages.py"):
        assert path() != before
    with edited("selectors/ranking/features.py"):
        read_package()
        assert path() == before
    darker = replace(CLIP, images=[CLIP.images[0] // 2])
    assert path(darker) != before


def test_packages_in_a_checkout_may_pass_a_name_on_in_a_circle(tmp_path, monkeypatch):
    (tmp_path / "ring/inner").mkdir(parents=True)
    (tmp_path / "ring/__init__.py").write_text("def later():\n    from ring.inner import size\n")
    (tmp_path / "ring/inner/__init__.py").write_text("def later():\n    from ring import size\n")
    monkeypatch.syspath_prepend(tmp_path)
    ring = import_module("ring")
    assert digest_code(ring) == digest_code(ring)
