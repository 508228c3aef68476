import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from mevis_ext.common.cache import Cache
from mevis_ext.modeling.encoders import runtime
from mevis_ext.modeling.encoders.meaning import Meanings
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.encoders.sam2.graphs import encode
from mevis_ext.modeling.proposals.detectors import load_detector
from tests.support.runs import CHECKOUT

DETR, SAM = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
# Converts a small model, and dies just before the result is whole if it is told to.
CONVERT = """
import os, sys, torch
from mevis_ext.modeling.encoders.runtime import PublicModel
def graph(model, x): return [model(x) * 0 + 2 * x]
if sys.argv[2:]: os.replace = lambda *_: os.kill(os.getpid(), 9)
model = PublicModel(sys.argv[1], lambda: torch.nn.Linear(2, 2), "auto")
print(model.run(graph, torch.ones(1, 2))[0].tolist(), "openvino_telemetry" in sys.modules)
"""


@pytest.fixture(scope="module")
def photograph():
    from matplotlib.cbook import get_sample_data

    picture = Image.open(get_sample_data("grace_hopper.jpg")).reduce(2)
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text("{}")
    return tmp_path / "model"


def test_the_detector_finds_what_it_finds_in_pytorch_at_any_size(photograph):
    plain, tuned = (load_detector(DETR, runtime) for runtime in ("pytorch", "auto"))
    for image in (photograph, photograph[:, :250]):
        theirs, ours = (each.detect(image, each.class_names, 0.9) for each in (plain, tuned))
        # Rounding may swap detections whose scores are nearly equal.
        a, b = (x.classes[:, plain.class_names.index("person")].argmax() for x in (ours, theirs))
        assert plain.class_names[theirs.classes[b].argmax()] == "person"
        assert torch.allclose(ours.boxes[a], theirs.boxes[b], atol=0.02)
        assert torch.allclose(ours.classes[a], theirs.classes[b], atol=0.02)
    own = plain._run(image).pred_boxes[0]  # Through its processor.
    assert torch.allclose(plain._propose([image], plain.class_names)[0][0], own, atol=1e-3)


def test_in_8_bits_the_detector_finds_the_same_person(photograph, monkeypatch):
    monkeypatch.setattr(runtime, "has_int8", lambda: True)
    plain, tuned = load_detector(DETR), load_detector(DETR, "auto", int8=True)
    theirs, ours = (each.detect(photograph, each.class_names, 0.9) for each in (plain, tuned))
    row = ours.classes[:, plain.class_names.index("person")].argmax()
    assert torch.allclose(ours.boxes[row], theirs.boxes[0], atol=0.04)


def test_a_cpu_without_vnni_stays_in_floating_point(photograph, monkeypatch):
    monkeypatch.setattr(runtime, "has_int8", lambda: False)
    monkeypatch.setattr(runtime, "quantize", None)
    both = (load_detector(DETR, "auto", int8=each) for each in (False, True))
    assert torch.equal(*(each.detect(photograph, each.class_names, 0.9).boxes for each in both))


def test_a_batch_gives_each_pictures_own_detections(photograph):
    detector, images = load_detector(DETR), [photograph, photograph.flip(2)]
    together = detector.detect_batch(images, detector.class_names, 0.9)
    for image, found in zip(images, together, strict=True):
        alone = detector.detect(image, detector.class_names, 0.9)
        assert torch.allclose(found.boxes, alone.boxes, atol=1e-4)


def test_cached_detections_need_no_model(photograph, tmp_path):
    first, second = (load_detector(DETR, "auto", Cache(tmp_path)) for _ in range(2))
    second.run = None
    fresh, cached = (each.detect(photograph, each.class_names, 0.3) for each in (first, second))
    assert all(map(torch.equal, vars(fresh).values(), vars(cached).values()))
    assert "_module" not in vars(second)


def test_phrases_mean_what_they_mean_in_pytorch_however_they_are_padded():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    plain, tuned = Meanings(name), Meanings(name, "auto")
    for phrases in (["swan"], ["dog", "a very long way to say that something walks"]):
        alone = torch.cat([plain.embed([each]) for each in phrases])
        assert torch.allclose(tuned.embed(phrases), alone, atol=1e-4)


def test_a_graph_that_cannot_be_converted_runs_in_pytorch(folder, caplog):
    def graph(model, x):
        return [torch.special.airy_ai(x)]

    model, x = PublicModel(str(folder), lambda: nn.Linear(2, 2), "auto"), torch.ones(2)
    assert torch.equal(model.run(graph, x)[0], torch.special.airy_ai(x))
    assert "runs in PyTorch" in caplog.text


def test_a_conversion_survives_a_kill_and_is_shared_without_telemetry(folder, tmp_path):
    script = tmp_path / "convert.py"
    script.write_text(CONVERT)
    variables = os.environ | {"HF_ASSETS_CACHE": str(tmp_path), "PYTHONPATH": str(CHECKOUT)}

    def start(*arguments):
        command = [sys.executable, script, folder, *arguments]
        return subprocess.Popen(command, env=variables, stdout=-1, stderr=-1, text=True)

    killed = start("die")
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    outputs, logs = zip(*[each.communicate() for each in [start(), start()]], strict=True)
    assert set(outputs) == {f"{json.dumps([[2.0, 2.0]])} False\n"}
    assert "".join(logs).count("converting") == 1


def test_sam_2_encodes_a_frame_as_it_does_in_pytorch(photograph):
    pixels = nn.functional.interpolate(photograph[None].float(), 448)
    plain, tuned = (Sam2(SAM, runtime=each).run(encode, pixels) for each in ("pytorch", "auto"))
    for theirs, ours in zip(plain, tuned, strict=True):
        assert (ours - theirs).norm() < 0.04 * theirs.norm()
