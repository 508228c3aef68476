from mevis_ext.common import progress
from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.progress import Pace, progress_bar


def test_the_time_left_goes_by_new_work_alone(tmp_path, monkeypatch, capsys):
    """Every fifth frame is a keyframe that takes 5 s, unless it is among the 600 cached ones."""
    cache, now = Cache(tmp_path), [0.0]
    monkeypatch.setattr(progress, "Pace", lambda: Pace(lambda: now[0]))
    cache.put("detections", digest(True), b"found")

    def last_line(frames):
        with progress_bar() as show:
            show("Tracking", 0, 1211)
            for frame in range(frames):
                if frame % 5 == 0 and not cache.get("detections", digest(frame < 600)):
                    now[0] += 5 + 100 * (frame == 600)  # The first loads the model.
                show("Tracking", frame + 1, 1211)
        return capsys.readouterr().err.split("\r")[-1]

    assert "from the cache" in last_line(600)
    assert "<10:00,  1.00frame/s]" in last_line(611)
