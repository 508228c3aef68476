"""`--vlm`, and what a failing server does to a folder and to a submission."""

import json
import shutil
import zipfile

import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.common.errors import InputError
from mevis_ext.modeling import Selection
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.modeling.selectors.vlm.local import LocalVlm
from mevis_ext.structures.mask_json import read_masks
from tests.support.color_stages import COLOR_STAGES, IDS, square_frames
from tests.support.media import write_video
from tests.support.scripted_server import MODEL, scripted_server, verdict

# All but the selector.
STAGES = [*COLOR_STAGES[:2], *COLOR_STAGES[4:], "MODEL.QUALITY", "fast"]
BLUE = verdict([IDS["blue"]])


@pytest.fixture
def server():
    with scripted_server() as running:
        yield running


@pytest.fixture
def segment(server, tmp_path):
    (tmp_path / "clips").mkdir()
    for number in range(3):
        write_video(tmp_path / f"clips/{number}.mp4", square_frames(2 + number, (92, 122)))

    def run(script, *words, options=()):
        server.script = script
        flags = ["--vlm", MODEL, "--vlm-url", server.address, "--output", str(tmp_path / "out")]
        keys = [*STAGES, "MODEL.TRACKER.CACHE_DIR", str(tmp_path / "cache"), *options]
        return main(["segment", str(tmp_path / "clips"), *words, *flags, "--opts", *keys])

    return run


def test_a_video_whose_answer_fell_back_is_not_done_and_is_asked_again(segment, tmp_path, capsys):
    assert segment([BLUE, BLUE, "", BLUE, BLUE], "the square") == 1
    assert "2 of 3 videos are done" in capsys.readouterr().out
    assert segment([BLUE, BLUE], "the square") == 0
    assert capsys.readouterr().out.count("done already") == 2
    (answer,) = read_masks(tmp_path / "out/1/masks.json").sentences
    assert [each.id for each in answer.objects] == [IDS["blue"]]


def test_each_sentence_is_told_its_tokens(segment, capsys):
    segment(lambda _: BLUE, "the square", "the other")
    lines = [each for each in capsys.readouterr().out.splitlines() if "Cost:" in each]
    assert len(lines) == 6 and all("prompt tokens 200" in each for each in lines)


@pytest.mark.parametrize(("reply", "written"), [("No idea.", 1), (500, 0)])
def test_a_folder_run_stops_when_replies_keep_failing(segment, tmp_path, reply, written):
    options = ["MODEL.VLM_SELECTOR.MAX_FAILURES", "2", "MODEL.VLM_SELECTOR.RETRIES", "0"]
    with pytest.raises(SystemExit, match="1"):
        segment(lambda _: reply, "the square", options=options)
    assert len(list(tmp_path.glob("out/*/masks.json"))) == written


def test_a_submission_says_how_many_answers_fell_back(server, tiny_scenes, tmp_path):
    data = shutil.copytree(tiny_scenes, tmp_path / "data")
    (data / "mask_dict.json").unlink()
    meta = json.loads((data / "meta_expressions.json").read_text())
    for video in meta["videos"].values():
        video["expressions"] = {"0": {"exp": "the red one"}}
    (data / "meta_expressions.json").write_text(json.dumps(meta))
    keys = [*STAGES, *server.options, "MODEL.TRACKER.CACHE_DIR", tmp_path / "cache"]
    keys += ["DATASETS.FOLDERS.blind", data, "DATASETS.TEST", '("blind",)', "OUTPUT_DIR", tmp_path]
    keys += ["MODEL.VLM_SELECTOR.FRAMES", 1]
    server.script = lambda _: verdict() if len(server.requests) > 1 else ""
    main(["train", "--config-file", "zero_shot_vlm", "--eval-only", *map(str, keys)])
    with zipfile.ZipFile(tmp_path / "inference/blind/submission.zip") as archive:
        assert archive.comment == b"1 of 3 answers fell back"
    assert "1 of 3 answers fell back" in (tmp_path / "log.txt").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vlm_url": "http://127.0.0.1/v1"}, "--vlm must name the model"),
        ({"vlm": MODEL, "vlm_url": ""}, "--vlm-url is empty"),
        ({"vlm": "qwen3-vl:8b"}, "give --vlm-url too"),
    ],
)
def test_half_of_the_flags_get_a_message(arguments, message):
    with pytest.raises(InputError, match=message):
        Predictor(overrides=STAGES, **arguments)


@pytest.mark.parametrize(("scores", "is_in_doubt"), [((0.55, 0.4), True), ((0.95, 0.02), False)])
def test_the_default_mentions_the_flag_when_it_is_in_doubt(tmp_path, scores, is_in_doubt):
    write_video(tmp_path / "clip.mp4", square_frames(2, (92, 122)))
    predictor = Predictor(overrides=STAGES)
    predictor.model.selector.select = lambda *_: [Selection(torch.tensor(scores), (0,))]
    (answer,) = predictor.segment(tmp_path / "clip.mp4", "the square").answers
    assert ("--vlm" in str(answer)) == is_in_doubt


def test_fetching_neither_loads_a_large_model_nor_asks_a_server(server, monkeypatch, capsys):
    monkeypatch.setattr(PublicModel, "fetch", lambda _: None)
    monkeypatch.setattr(LocalVlm, "_load_model", pytest.fail)
    small = ["MODEL.VLM_SELECTOR.MODEL", "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"]
    for options in (small, server.options):
        main(["fetch", "--config-file", "zero_shot_vlm", *options])
    assert capsys.readouterr().out.count("runs without a network") == 2 and not server.headers
