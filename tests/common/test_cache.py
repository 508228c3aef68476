import os

import pytest

from mevis_ext.cli import main
from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video
from tests.support.media import mp4_writer
from tests.support.moving_boxes import texture


def test_the_longest_unused_entries_give_way_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("MEVIS_CACHE_GB", "3.5e-6")
    cache = Cache(tmp_path)
    for age in (3, 2, 1):
        cache.put("masks", digest(age), bytes(1000))
        os.utime(tmp_path / "masks" / f"{digest(age)}.entry", (100 - age,) * 2)
    assert cache.get("masks", digest(3)) == bytes(1000)
    cache.put("masks", digest(0), bytes(1000))
    assert [age for age in range(4) if cache.get("masks", digest(age))] == [0, 1, 3]


def test_the_steps_of_a_recent_run_outlast_older_work_and_features(tmp_path):
    cache, new, old = Cache(tmp_path), digest("new"), digest("old")
    order = [("features", new), ("masks", old), ("detections", old), ("steps", new), ("masks", new)]
    for kind, key in order:
        cache.put(kind, key, bytes(996))
    for path in tmp_path.glob(f"*/{old}.entry"):
        os.utime(path, (0, 0))
    for gone in range(len(order)):
        cache.shrink(1000 * (len(order) - gone))
        assert {(x.parent.name, x.stem) for x in tmp_path.glob("*/*.entry")} == set(order[gone:])


@pytest.mark.parametrize("damage", [b"", b"abc", b"other content"])
def test_a_damaged_entry_is_missing(tmp_path, damage):
    Cache(tmp_path).put("masks", digest(), b"content")
    next(tmp_path.glob("masks/*")).write_bytes(damage)
    assert Cache(tmp_path).get("masks", digest()) is None


def test_a_limit_that_is_no_number_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("MEVIS_CACHE_GB", "lots")
    with pytest.raises(InputError, match="MEVIS_CACHE_GB"):
        Cache(tmp_path).put("masks", digest(), b"content")


def test_the_command_shows_and_clears_only_our_own_files(tmp_path, capsys):
    Cache(tmp_path).put("detections", digest(), bytes(2_000_000))
    (tmp_path / "mine.safetensors").write_text("kept")
    main(["cache", "--folder", str(tmp_path), "--kind", "detections"])
    assert "2.0 MB" in capsys.readouterr().out
    main(["cache", "clear", "--folder", str(tmp_path)])
    assert [path.name for path in tmp_path.rglob("*.*")] == ["mine.safetensors"]


def test_an_excerpt_has_the_keyframes_of_its_video(tmp_path):
    path = tmp_path / "clip.mp4"
    with mp4_writer(path, (48, 48), [frame / 24 for frame in range(30)], 30 / 24) as write:
        for _ in range(30):
            write(texture(48, 48))
    assert open_video(path).clip(0, 99).keyframes(5) == [0, 5, 10, 15, 20, 25, 29]
    assert open_video(path, start=7 / 24, end=1).clip(0, 99).keyframes(5) == [0, 3, 8, 13, 16]
