from collections import Counter
from pathlib import Path

import numpy as np

from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.scenes import splits
from mevis_ext.data.datasets.scenes.sentences import draw_statements
from mevis_ext.data.datasets.scenes.shapes import DIRECTIONS, draw_shapes
from mevis_ext.data.datasets.scenes.splits import write_scenes


def test_scenes_have_look_alikes_and_true_sentences_of_every_kind():
    groups = Counter()
    for seed in range(100):
        rng = np.random.default_rng(seed)
        shapes = draw_shapes(rng)
        looks = Counter((shape.color, shape.shape, shape.radius) for shape in shapes)
        assert len(shapes) >= 3 and max(looks.values()) >= 2
        for statement in draw_statements(shapes, rng):
            groups[statement.group] += 1
            assert (statement.group == "none") == (not statement.targets)
            if statement.group == "direction":
                (target,) = statement.targets
                way = next(way for name, way in DIRECTIONS.items() if name in statement.text)
                assert (shapes[target].path[-1] - shapes[target].path[0]) @ way > 20
    assert set(groups) == {"direction", "speed", "still", "turning", "several", "none"}
    assert groups["none"] <= 0.15 * groups.total()


def test_a_seed_gives_the_same_scene_and_reversing_turns_only_time(tmp_path):
    for name in ("forwards", "backwards"):
        write_scenes(tmp_path / name, count=1, seed=4, reverse=name == "backwards")
    (forwards,), (backwards,) = (
        load_mevis(tmp_path / "forwards"),
        load_mevis(tmp_path / "backwards"),
    )
    assert forwards.sentences == backwards.sentences
    assert list(forwards.objects[0].masks) == list(backwards.objects[0].masks)[::-1]
    assert Path(forwards.file_names[0]).read_bytes() == Path(backwards.file_names[-1]).read_bytes()


def test_scenes_that_were_swept_away_or_damaged_are_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("MEVIS_CACHE", str(tmp_path))
    monkeypatch.setitem(
        splits._SPLITS, "scenes_actions_val", {"count": 2, "seed": 5, "actions": True}
    )
    frame = Path(load_videos("scenes_actions_val")[1].file_names[3])
    content = frame.read_bytes()
    for harm in (frame.unlink, lambda: frame.write_bytes(content[::-1])):
        harm()
        assert len(load_videos("scenes_actions_val")) == 2 and frame.read_bytes() == content
