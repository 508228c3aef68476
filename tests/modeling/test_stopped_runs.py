"""A run that is stopped goes on with the real SAM 2, and repeats none of its steps."""

from collections import Counter
from contextlib import nullcontext

import numpy as np
import pytest

from mevis_ext.common.progress import begin_stage
from mevis_ext.config import load_config
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.modeling.renderers import Sam2Renderer
from mevis_ext.modeling.trackers import OpenWorldTracker
from mevis_ext.structures.boxes import hull
from tests.modeling.trackers.test_mask_identity import Scripted, film


class Stopped(Exception):
    pass


@pytest.mark.parametrize("runtime", ["auto", "pytorch"])  # The second is the path of a GPU.
def test_runs_that_stop_in_linking_and_in_drawing_add_up_to_one(runtime, tmp_path, monkeypatch):
    clip, truth = film([(25, 40), (120, 62)], [(25, 135), (120, 92)])
    boxes = [each if frame < 5 else [hull(each)] for frame, each in enumerate(truth)]
    calls, reports, run = Counter(), [], PublicModel.run

    def counted(model, graph, *inputs, **options):
        calls[graph.__name__] += len(inputs[0])
        return run(model, graph, *inputs, **options)

    def segment(cache, stop=None):
        def report(stage, done, total):
            reports.append((stage, done, total))
            if stage == stop and done > 0.6 * total:
                raise Stopped

        options = ["MODEL.SAM2_RENDERER.IMAGE_SIZE", 192, "MODEL.RUNTIME", runtime]
        cfg = load_config("zero_shot", [*options, "MODEL.TRACKER.CACHE_DIR", tmp_path / cache])
        tracker, masks = OpenWorldTracker(cfg), []
        tracker.detector = Scripted(boxes)
        with pytest.raises(Stopped) if stop else nullcontext():
            tracks = tracker.track(clip, [], begin_stage(report, len(clip)))
            for each in Sam2Renderer(cfg).render(clip, tracks):
                masks.append(each.numpy())
                report("Drawing", len(masks), len(clip))
        return masks

    monkeypatch.setattr(PublicModel, "run", counted)
    whole, once = segment("whole"), calls["decode"]
    linking = [(done, total) for stage, done, total in reports if stage == "Linking by masks"]
    assert len(set(linking)) > 10 and linking == sorted(linking) and len(set(linking[-1])) == 1
    calls.clear()
    segment("parts", "Linking by masks")
    first = calls["decode"]
    segment("parts", "Drawing")
    assert 0 < first < calls["decode"] < once
    assert np.array_equal(segment("parts"), whole) and calls["decode"] == once
