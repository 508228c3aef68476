import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.accuracy import answering
from benchmarks.accuracy.__main__ import main
from benchmarks.accuracy.answers import LOSSES
from benchmarks.accuracy.report import SetFigures
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json
from mevis_ext.modeling import Selection
from mevis_ext.structures import rle
from tests.support.color_stages import square_frames, square_masks
from tests.support.faulty_stages import FAULTY_STAGES
from tests.support.moving_boxes import Thing, tracks_of
from tests.support.runs import CHECKOUT

FRAMES = 4
# By video: its sentence, the squares that it means, and the cause of its loss.
CASES = {
    "right": ("red", ["red"], None),
    "twice": ("red twice", ["red"], None),
    "both": ("red and blue", ["red", "blue"], None),
    "absent": ("green", [], None),
    "unseen": ("red unseen", ["red"], "not proposed"),
    "other": ("blue", ["red"], "wrongly chosen"),
    "half": ("red", ["red", "blue"], "wrongly chosen"),
    "invented": ("red", [], "wrongly chosen"),
    "lost": ("red lost", ["red"], "lost or swapped"),
    "swapped": ("red swapped", ["red"], "lost or swapped"),
    "wide": ("red wide", ["red"], "badly outlined"),
}


def marked(frame, targets):
    """The centre of each square, and a point just right of the red one."""
    points = {"red": (4 * frame + 10, 50), "blue": (100, 74), "beside": (4 * frame + 25, 50)}
    on, off = (
        [[x / 121, y / 91] for name, (x, y) in points.items() if (name in targets) == is_on]
        for is_on in (True, False)
    )
    return {"frame": str(frame), "on": on, "off": off}


def write_sets(data):
    videos, masks, questions = {}, {}, []
    for name, (sentence, targets, _) in CASES.items():
        for folder in (data / "ref_davis/JPEGImages" / name, data / "points" / name):
            folder.mkdir(parents=True)
            for number, pixels in enumerate(square_frames(FRAMES)):
                Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=100, subsampling=0)
        ids = [f"{name}-{color}" for color in targets]
        for id, color in zip(ids, targets, strict=True):
            masks[id] = [rle.encode(square_masks(number)[color]) for number in range(FRAMES)]
        expressions = {"0": {"exp": sentence, "anno_id": ids}}
        videos[name] = {"frames": list(map(str, range(FRAMES))), "expressions": expressions}
        points = marked(1, targets) | {"also": [marked(3, targets)]}
        questions.append(json.dumps({"video": name, "sentence": sentence, **points}))
    write_json(data / "ref_davis/meta_expressions.json", {"videos": videos})
    write_json(data / "ref_davis/mask_dict.json", masks)
    (data / "points/questions.jsonl").write_text("\n".join(questions))


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """A whole run, by the code in another folder."""
    folder = tmp_path_factory.mktemp("accuracy")
    write_sets(folder / "data")
    for part in ("mevis_ext", "configs", "tests/support"):
        shutil.copytree(CHECKOUT / part, folder / "checkout" / part)

    def run(output, *options, sets=("points",)):
        stages = ["--plugin", "tests.support.faulty_stages", "--opts", *FAULTY_STAGES]
        places = ["--checkout", folder / "checkout", "--output", output]
        main([*map(str, [*sets, *places, *stages, *options])])

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEVIS_REAL_DATA", str(folder / "data"))
        run(folder / "first", sets=("ref_davis", "points"))
        yield SimpleNamespace(run=run, first=folder / "first", checkout=folder / "checkout")


@pytest.mark.parametrize("name", ["ref_davis", "points"])
@pytest.mark.parametrize("video", CASES)
def test_each_loss_is_put_down_to_its_cause(bench, name, video):
    figures, cause = SetFigures.load(bench.first, name).videos[video], CASES[video][2]
    own = {key: value for key, (value,) in figures.columns.items()}
    assert (own["score"] == 1) == (cause is None)
    losses = {kind: own[kind] for kind in LOSSES if own[kind]}
    assert losses == pytest.approx({cause: 1 - own["score"]} if cause else {}, abs=1e-3)
    assert (own["best"] == 1) == (cause in (None, "wrongly chosen"))
    assert figures.doubled == (video == "twice")
    assert own["nothing"] == (0 if CASES[video][1] else 1)


def test_stored_figures_hold_no_sentence(bench):
    stored = (bench.first / "ref_davis.json").read_text()
    assert '"score": [0.5]' in stored and "red wide" not in stored


def test_a_stopped_run_answers_only_what_is_left_and_gives_the_same(bench, tmp_path, capfd):
    shutil.copytree(bench.first / "answers", tmp_path / "answers")
    next(tmp_path.glob("answers/*/points/lost.*")).unlink()
    bench.run(tmp_path, "--against", bench.first)
    printed, progress = capfd.readouterr()
    assert progress.count("to go") == 1 and "points: lost" in progress
    assert "all masks are equal" in printed and "right +0.0 (+0.0 to +0.0)" in printed


def test_changed_code_answers_again_and_is_compared(bench, tmp_path, capfd):
    shutil.copytree(bench.first / "answers", tmp_path / "answers")
    source = bench.checkout / "mevis_ext/modeling/meta_arch.py"
    original = source.read_text()
    source.write_text(
        f"{original}\nReferringSegmenter.keep_best = property(*[lambda *_: 'always'] * 2)"
    )
    try:
        bench.run(tmp_path, "--against", bench.first)
    finally:
        source.write_text(original)
    printed = capfd.readouterr().out
    assert "the masks of 2 sentences differ, such as absent/0, unseen/0" in printed
    assert "right -9.1 (" in printed
    assert "with KEEP_BEST never +0.0 (+0.0 to +0.0)" in printed


def test_an_unknown_video_or_checkout_is_named(bench, tmp_path):
    with pytest.raises(InputError, match="no video 'typo'"):
        main(["points", "--videos", "typo"])
    with pytest.raises(InputError, match="is not a checkout"):
        bench.run(tmp_path, "--checkout", tmp_path)


def test_the_candidates_are_the_chosen_then_the_best_ranked_then_the_largest():
    tracks = tracks_of(*(Thing("", ((0.5, 0.5),), (size,)) for size in np.linspace(0.1, 0.9, 30)))
    scores = torch.zeros(30).index_fill(0, torch.tensor(2), 0.5)
    prediction = SimpleNamespace(tracks=tracks, selections=[Selection(scores, (1,))])
    assert answering.candidate_rows(prediction) == [1, 2, *range(29, 11, -1)]
