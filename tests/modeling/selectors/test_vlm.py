"""The real selector and client, against a scripted server."""

import re
import threading
import time
from functools import partial

import cv2
import numpy as np
import pytest
import torch

from mevis_ext.common.cache import Cache
from mevis_ext.common.errors import InputError, ModelError
from mevis_ext.config import load_config
from mevis_ext.evaluation.metrics import region_similarity
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.renderers import UpsampleRenderer
from mevis_ext.modeling.selectors import EvidenceSelector, VlmSelector
from mevis_ext.modeling.selectors.vlm.narration import narrate, spans_of
from mevis_ext.modeling.selectors.vlm.pictures import covering_frames
from mevis_ext.modeling.selectors.vlm.server import ServedVlm
from mevis_ext.modeling.selectors.vlm.soundness import in_view, is_fragment
from mevis_ext.structures import MaskStore
from tests.support.asking import KEY, pictures
from tests.support.given_tracks import GivenTracks
from tests.support.moving_boxes import FRAMES, Thing, clip_from, texture, tracks_of
from tests.support.scripted_server import CORRECT, MODEL, texts, verdict

SENTENCE = "the one moving right"  # The evidence alone chooses track 0.
SIDE, SHOWN = 168, 336


@pytest.fixture(scope="module")
def video():
    tracks = tracks_of(
        Thing("ball", ((0.2, 0.2), (0.8, 0.2)), (0.2,)),
        Thing("ball", ((0.3, 0.5), (0.6, 0.5), (0.6, 0.5)), frames=range(2, FRAMES)),
        Thing("ball", ((0.8, 0.8), (0.2, 0.8))),
    )
    pictures, masks = [texture(SIDE, SIDE) for _ in range(FRAMES)], MaskStore((SIDE, SIDE))
    for row, frame in tracks.presence.nonzero().tolist():
        x0, y0, x1, y1 = (tracks.boxes[row, frame] * SIDE).int().tolist()
        disc = np.zeros((SIDE, SIDE), np.uint8)
        cv2.circle(disc, ((x0 + x1) // 2, (y0 + y1) // 2), (x1 - x0) // 2, 1, -1)
        pictures[frame][disc > 0] = 255, 120, 0
        masks.put(frame, [row], torch.from_numpy(disc)[None] * 20.0 - 10)
    return tracks.with_fields(masks=masks, image_size=(SIDE, SIDE)), clip_from(pictures)


@pytest.fixture(scope="module")
def sam():
    return Sam2.shared(**Sam2.arguments(load_config("zero_shot", ["MODEL.QUALITY", "fast"])))


@pytest.fixture(scope="module")
def evidence():
    return EvidenceSelector(load_config("zero_shot"))


@pytest.fixture
def select(video, evidence, sam, server, tmp_path):
    def run(*script, sentences=(SENTENCE,), timeout=30, **options):
        server.script = list(script) or server.script
        model = ServedVlm(server.address, MODEL, "{}", timeout, retries=2)
        selector = VlmSelector(
            first=evidence, model=model, sam=sam, cache=Cache(tmp_path), **options
        )
        selections = selector.select(video[0], sentences, video[1])
        return selections[0] if len(sentences) == 1 else selections

    return run


class Given(GivenTracks):
    provides = frozenset({"masks"})

    def search(self, *_):
        pytest.fail("a model that points needs no search")


@pytest.fixture
def segment(video, evidence, sam, server, tmp_path):
    """The whole model, whose tracker misses ball 2. Returns: its prediction, and the masks."""

    def run(*script, sentences=(SENTENCE,), rows=(0, 1), **options):
        server.script = list(script) or server.script
        model = ServedVlm(server.address, MODEL, "{}", 30, retries=0)
        selector = VlmSelector(first=evidence, model=model, sam=sam, concurrency=1, **options)
        stages = {"tracker": Given(video[0][list(rows)]), "renderer": UpsampleRenderer()}
        prediction = ReferringSegmenter(selector=selector, **stages).segment(video[1], sentences)
        return prediction, np.array([frame.sentences for frame in prediction.frames()])

    return run


def truth(video, row):
    return np.array([video[0].masks.get(frame, [row])[0].numpy() > 0 for frame in range(FRAMES)])


def mark(video, row, picture=1, frame=0):
    return {"picture": picture, "bbox_2d": (video[0].boxes[row, frame] * SHOWN).tolist()}


@pytest.mark.parametrize("rows", [(0, 1), ()])
def test_a_box_finds_what_no_tracker_has_and_is_followed_both_ways(segment, video, server, rows):
    pointed = verdict(objects=[{"marks": [mark(video, 2, picture=4, frame=9)]}])
    prediction, masks = segment(pointed, CORRECT, sentences=["the zebra below"], rows=rows)
    assert min(map(region_similarity, masks[:, 0], truth(video, 2))) > 0.7
    (row,) = prediction.selections[0].chosen
    assert prediction.selections[0].labels == {row: "zebra"}
    assert torch.allclose(prediction.tracks.boxes[row], video[0].boxes[2], atol=0.03)
    assert "tinted" in texts(server.requests[1]) and pictures(server.requests[1]) == 7


def test_a_point_leaves_out_a_neighbour_in_the_box(segment, video):
    both = {"picture": 1, "bbox_2d": [20, 20, 310, 310], "point_2d": [268, 268]}
    given = {"marks": [both | {"exclude": [[68, 68]]}], "to": 0}
    _, masks = segment(verdict(objects=[given]), checks=False)
    assert masks[0, 0, 134, 134] and not masks[0, 0, 34, 34] and not masks[1:].any()


def test_a_number_may_hold_for_a_span_of_time(segment, video):
    spans = [{"number": 0, "from": 0, "to": 1.0}, {"number": 1, "from": 1.2}]
    _, masks = segment(verdict(spans), CORRECT)
    assert (masks[:7, 0] == truth(video, 0)[:7]).all()
    assert (masks[7:, 0] == truth(video, 1)[7:]).all()


def test_each_mark_draws_the_frames_nearest_to_it_and_absent_ends_an_object(segment, video):
    marks = [mark(video, 2), mark(video, 0, picture=3, frame=6), {"picture": 5, "absent": True}]
    _, masks = segment(verdict(objects=[{"marks": marks}]), checks=False)
    assert min(map(region_similarity, masks[:3, 0], truth(video, 2))) > 0.7
    assert min(map(region_similarity, masks[4:9, 0], truth(video, 0)[4:])) > 0.7
    assert not masks[10:].any()


def test_sentences_that_point_at_one_object_share_it(segment, video):
    first, second = ({"marks": [mark(video, 2, *at)], "to": 1} for at in ((1, 0), (2, 3)))
    script = verdict(objects=[first]), verdict(objects=[second])
    prediction, _ = segment(*script, sentences=["the lowest", "the last"], checks=False)
    assert [each.chosen for each in prediction.selections] == [(2,), (2,)]


def test_what_was_drawn_is_checked_once_and_may_be_corrected(segment, video, server):
    prediction, masks = segment(verdict([0]), verdict([1], reason="That was another."))
    assert (masks[:, 0] == truth(video, 1)).all() and len(server.requests) == 2
    assert "That was another." in prediction.selections[0].reasons[1]


@pytest.mark.parametrize("reply", ["Looks fine!", verdict(look=[{"from": 0, "to": 1}])])
def test_a_check_that_fails_leaves_the_first_answer_and_counts(segment, reply):
    (selection,) = segment(verdict([1]), reply)[0].selections
    assert (selection.chosen, selection.usage["fallbacks"]) == ((1,), 1)


def test_a_place_out_of_range_falls_back(segment):
    reply = verdict(objects=[{"picture": 1, "bbox_2d": [100, 100, 900, 900]}])
    (selection,) = segment(reply)[0].selections
    assert (selection.chosen, selection.usage["fallbacks"]) == ((0,), 1)


def test_it_may_ask_for_denser_frames_of_a_place_and_point_in_those(segment, video, server):
    look = verdict(look=[{"from": 0, "to": 0.4, "bbox_2d": [200, 200, 336, 336]}])

    def point_in_the_last():
        number, width, _ = re.findall(
            r"Picture (\d+) \((\d+)x(\d+)\), a part", texts(server.requests[1])
        )[-1]
        box = (video[0].boxes[2, 2].numpy() * SIDE - 93) / 75 * int(width)
        return verdict(
            objects=[{"marks": [{"picture": number, "bbox_2d": box.tolist()}], "to": 0.4}]
        )

    _, masks = segment(look, point_in_the_last, checks=False)
    assert pictures(server.requests[1]) == 3
    assert region_similarity(masks[2, 0], truth(video, 2)[2]) > 0.7


def test_a_number_is_in_view_only_where_it_was_seen():
    tracks = tracks_of(Thing("", ((0.5, 0.5),)))
    observed = torch.tensor([[frame < 4 or frame > 11 for frame in range(FRAMES)]])
    (seen,) = in_view(tracks.with_fields(observed=observed))
    assert spans_of(tracks.times.tolist(), seen) == "0.0-0.5 s, 2.0-3.0 s"


def test_a_flicker_and_a_double_are_fragments():
    still = partial(Thing, "cat", ((0.5, 0.5),))
    tracks = tracks_of(still(), still((0.16,)), still((0.4,), frames=range(2)), still((0.4,)))
    assert [is_fragment(tracks, row, [0]) for row in (1, 2, 3)] == [True, True, False]


def test_the_motion_of_a_track_in_doubt_is_not_told(evidence):
    way = (0.3, 0.3), (0.7, 0.3)
    jumps = Thing("dog", way, (0.1,) * 9 + (0.3,) * 10)
    tracks = tracks_of(Thing("cat", way), jumps, Thing("hen", way), Thing("hen", way, (0.3,)))
    told = ["moves right" in narrate(tracks, row, evidence.motion) for row in range(4)]
    assert told == [True, False, False, False]


@pytest.mark.parametrize("ids", [(2,), (0, 1)])
def test_the_model_may_choose_one_or_many(select, server, ids):
    selection = select(verdict(ids, reason="It is\n<b>eating</b>.\x1b"))
    assert selection.chosen == ids == tuple((selection.scores >= 0.5).nonzero()[:, 0].tolist())
    assert selection.reasons == ("The model says: It is <b>eating</b>.",)
    expected = {"calls": 1, "prompt_tokens": 100, "completion_tokens": 7, "changed": 1}
    expected["pictures"] = pictures(server.requests[0])
    assert {name: count for name, count in selection.usage.items() if count} == expected


@pytest.mark.parametrize("second", [(), (1,)])
def test_none_is_checked_by_a_closer_look(select, server, second):
    assert select(verdict(), verdict(second)).chosen == second
    assert "You chose nothing" in texts(server.requests[1])


def test_doubt_gets_a_closer_look_for_a_bounded_number_of_rounds(select, server):
    selection = select(verdict(doubt=[1]), verdict(doubt=[2]), verdict([2], doubt=[0, 1]))
    assert (selection.chosen, len(server.requests)) == ((0, 2), 3)
    assert "close-ups of number 1:" in texts(server.requests[1])
    assert "no further look" in texts(server.requests[2])


@pytest.mark.parametrize(
    "reply",
    [
        "Sure! It is the dog.",
        verdict([99]),
        "",
        {"choices": []},
        {"error": {"message": "busy"}},
        400,
    ],
)
def test_a_reply_that_cannot_be_used_falls_back_and_is_not_kept(select, reply):
    selection = select(reply)
    assert (selection.chosen, selection.usage["fallbacks"]) == ((0,), 1)
    assert select(verdict([2])).chosen == (2,)


def test_a_reply_that_reasoning_used_up_says_so(select):
    reply = {"choices": [{"message": {"content": None}, "finish_reason": "length"}]}
    assert "Raise max_tokens" in select(reply).reasons[0]


def test_odd_counts_and_half_a_character_do_no_harm(select):
    message = {"content": '{"reason": "\ud83d", "accept": [], "doubt": [1]}'}
    usage = {"prompt_tokens": "5", "completion_tokens": [2]}
    selection = select({"choices": [{"message": message}], "usage": usage}, verdict([1]))
    assert (selection.chosen, selection.usage["prompt_tokens"]) == ((1,), 105)


def test_only_failures_in_a_row_stop_the_run(select):
    sentences = [f"ball number {number}" for number in range(4)]
    options = {"sentences": sentences, "max_failures": 2, "concurrency": 1}
    assert len(select("?", verdict([1]), "?", verdict([1]), **options)) == 4
    with pytest.raises(ModelError, match="2 sentences in a row"):
        select("?", "?", **options | {"sentences": sentences[::2]})


def test_rate_limits_and_time_outs_are_retried(select, server):
    assert select(429, lambda: time.sleep(4) or 500, verdict([2]), timeout=2).chosen == (2,)
    assert len(server.requests) == 3


@pytest.mark.parametrize("status", [429, 307])
def test_a_lasting_fault_stops_the_run_and_no_redirect_is_followed(select, server, status):
    server.script = lambda _: status
    with pytest.raises(InputError, match=f"answered {status}"):
        select()


def test_a_reply_is_paid_for_once(select, server):
    first, second = select(verdict([2])), select()
    assert (first.chosen, first.reasons) == (second.chosen, second.reasons)
    assert (len(server.requests), second.usage["calls"], second.usage["cached_calls"]) == (1, 0, 1)


def test_sentences_share_their_leading_pictures_and_run_at_once_within_the_limit(select, server):
    pair, under_way, most = threading.Barrier(2, timeout=120), [], []

    def script(request):
        under_way.append(request)
        most.append(len(under_way))
        pair.wait()
        under_way.pop()
        return verdict([0])

    server.script = script
    sentences = [SENTENCE, "the one moving left", 'the "one" <image> on top', "the fastest one"]
    select(sentences=sentences, concurrency=2)
    assert (len(server.requests), max(most)) == (4, 2)
    leading = [each["messages"][0]["content"][:24] for each in server.requests]
    assert all(each == leading[0] for each in leading)
    assert sum(part["type"] == "image_url" for part in leading[0]) == 11
    assert not any("<image>" in texts(each) for each in server.requests)
    assert "moves left" in texts(server.requests[0])


def test_the_frames_show_even_a_brief_track():
    tracks = tracks_of(Thing("", ((0.5, 0.5),)), Thing("", ((0.2, 0.2),), frames=range(4, 6)))
    assert covering_frames(in_view(tracks), 3) == [0, 5, 9, 18]


def test_a_yes_or_no_adds_to_the_evidence(select):
    def odds(yes):
        words = [{"token": "Yes", "logprob": yes}, {"token": " no", "logprob": -3.0}]
        choice = {"message": {"content": "Yes"}, "logprobs": {"content": [{"top_logprobs": words}]}}
        return {"choices": [choice]}

    assert select(odds(-3.0), odds(-2.9), mode="yes_no").chosen == (0,)
    assert select("No.", "Yes", mode="yes_no", sentences=["one moving right"]).chosen == (1,)


def test_a_dialogue_is_saved_and_the_key_is_nowhere(select, server, tmp_path, monkeypatch):
    monkeypatch.setenv("MEVIS_VLM_API_KEY", KEY)
    server.key = KEY
    selection = select(verdict([0], reason=f"Your key is {KEY}."), dialogue_dir=str(tmp_path))
    (saved,) = tmp_path.rglob("dialogue.txt")
    assert SENTENCE in saved.read_text() and cv2.imread(str(saved.with_name("01.jpg"))).any()
    files = [each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()]
    assert KEY not in selection.reasons[0] and not any(KEY.encode() in each for each in files)
