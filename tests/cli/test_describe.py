import re

import pytest
import torch

from mevis_ext.cli import main
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.video_input import open_video
from mevis_ext.describer.data.sources import load_source, object_prompter
from mevis_ext.describer.data.track_prompt import TrackExcerpt
from mevis_ext.describer.data.vocabulary import build_tokenizer
from mevis_ext.describer.inference import describe_tracks, load_describer, track_video
from mevis_ext.structures import Tracks, rle
from tests.support.describer import SETS, shared_workbench


@pytest.fixture
def bench(tmp_path_factory):
    return shared_workbench(tmp_path_factory.getbasetemp())


@pytest.fixture
def frames(bench):
    return min((bench.folder / "val" / "JPEGImages").iterdir())


def true_tracks(video):
    boxes = [[rle.bounding_box(m) if m else (0,) * 4 for m in each.masks] for each in video.objects]
    boxes = torch.tensor(boxes) / 96
    count, length = boxes.shape[:2]
    return Tracks(
        image_size=(96, 96),
        times=torch.arange(length) / video.fps,
        camera=torch.eye(2, 3).expand(length, 2, 3),
        ids=torch.arange(count) + 5,
        boxes=boxes,
        presence=boxes.any(2).float(),
        embeddings=torch.zeros(count, length, 1),
    )


def test_command_prints_a_sentence_for_each_tracked_object(bench, tiny_run, frames, capsys):
    weights, tracker = bench.trained("objects") / "model_final.pth", tiny_run / "model_final.pth"
    capsys.readouterr()
    main(["describe", str(frames), "--weights", str(weights), "--tracker-weights", str(tracker)])
    lines = capsys.readouterr().out.splitlines()
    assert lines
    assert all(re.fullmatch(r"\d+ \([\d.]+-[\d.]+ s, from x=\d+ y=\d+\): the .+", x) for x in lines)


def test_segmenter_is_not_taken_for_a_describer(tiny_run, frames, capsys):
    with pytest.raises(SystemExit):
        main(["describe", str(frames), "--weights", str(tiny_run / "model_final.pth")])
    assert "not a Describer" in capsys.readouterr().err


@pytest.mark.parametrize("source", SETS)
def test_model_of_any_source_describes_each_track_that_is_seen(bench, frames, source):
    tracks = true_tracks(load_mevis(bench.folder / "val")[0])
    tracks.presence[1] = 0
    cfg, model = load_describer(bench.trained(source) / "model_final.pth")
    described = list(describe_tracks(cfg, model, open_video(frames), tracks))
    assert [each.id for each in described] == [5, *range(7, 5 + len(tracks))]
    assert all(each.sentence.startswith("the ") for each in described)
    assert list(describe_tracks(cfg, model, open_video(frames), tracks[:0])) == []


@pytest.mark.parametrize("source", SETS)
def test_object_is_asked_about_as_in_training(bench, frames, source):
    cfg, tokenizer = bench.config(source), build_tokenizer("")
    tracks, video = true_tracks(load_mevis(bench.folder / "val")[0]), open_video(frames)
    seen = tracks.presence[0].nonzero()[:, 0].numpy()
    tracklet = TrackExcerpt(seen, seen / 6, tracks.boxes[0].double().numpy()[seen])
    asked = object_prompter(cfg, tokenizer)("object", tracklet, video.reader())
    taught = load_source(cfg, SETS[source][1], tokenizer)[0]
    assert torch.equal(*(each.input_ids[: each.prompt_length] for each in (asked, taught)))


def test_only_the_tracker_is_loaded(tiny_run, frames):
    unloadable = ["MODEL.MOTION_SELECTOR.TEXT_ENCODER", frames, "MODEL.RENDERER.NAME", "Unknown"]
    assert len(track_video(open_video(frames), tiny_run / "model_final.pth", unloadable)) > 0
