"""The real selector and client, against a scripted server."""

import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import cv2
import numpy as np
import openai
import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.common.cache import Cache
from mevis_ext.common.errors import InputError, ModelError
from mevis_ext.config import load_config
from mevis_ext.evaluation.metrics import region_similarity
from mevis_ext.modeling import ReferringSegmenter, Tracker
from mevis_ext.modeling.checkpoint import Checkpoint
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.renderers import UpsampleRenderer
from mevis_ext.modeling.selectors import EvidenceSelector, VlmSelector
from mevis_ext.modeling.selectors.vlm import local
from mevis_ext.modeling.selectors.vlm.chat import Chat, take_turns
from mevis_ext.modeling.selectors.vlm.narration import narrate, spans_of
from mevis_ext.modeling.selectors.vlm.pictures import covering_frames
from mevis_ext.modeling.selectors.vlm.server import ServedVlm
from mevis_ext.modeling.selectors.vlm.soundness import in_view, is_fragment
from mevis_ext.structures import MaskStore
from tests.support.moving_boxes import FRAMES, Thing, clip_from, texture, tracks_of
from tests.support.scripted_server import CORRECT, MODEL, scripted_server, texts, verdict

SENTENCE = "the one moving right"  # The evidence alone chooses track 0.
KEY = "sk-a-key-for-these-tests"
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
def server():
    with scripted_server() as running:
        yield running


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


class Given(Tracker):
    provides = frozenset({"masks"})

    def __init__(self, tracks):
        super().__init__()
        self.given = tracks

    def track(self, clip, sentences, progress):
        return self.given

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


def pictures(request):
    return sum(part["type"] == "image_url" for part in request["messages"][-1]["content"])


def ask(model, work):
    with ThreadPoolExecutor(1) as senders:
        return take_turns([work(Chat(model, None, senders))])[0]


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


@pytest.fixture
def openai_variables(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"secret-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret-team\nUser-Agent: secret-agent")


@pytest.mark.parametrize("key", ["", KEY])
def test_another_server_gets_only_its_own_key(server, openai_variables, monkeypatch, key):
    monkeypatch.setenv("MEVIS_VLM_API_KEY", key)
    server.key, server.script, server.headers = key, [500, "Yes"], []
    model = ServedVlm(server.address, MODEL, "", 10, 1)
    model.check([], True)
    assert ask(model, lambda chat: chat.say(["Is it?"], str)) == "Yes"
    assert len(server.headers) == 3 and "secret" not in "".join(server.headers)


@pytest.mark.parametrize(
    ("address", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        (" HTTPS://EU.api.openai.com:443/v1/chat/completions", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://other.example/api.openai.com/v1", False),
    ],
)
def test_openai_alone_gets_its_variables(openai_variables, monkeypatch, address, is_openai):
    def answer(request):
        sent.update(request.headers)
        return http.Response(200, json={"choices": [{"message": {"content": "Yes"}}]})

    client, sent = openai.DefaultHttpxClient, {}
    http = import_module(client.__base__.__module__.partition(".")[0])
    offline = partial(client, transport=http.MockTransport(answer), trust_env=False)
    monkeypatch.setattr(openai, "DefaultHttpxClient", offline)
    monkeypatch.setenv("MEVIS_VLM_API_KEY", KEY)
    ServedVlm(address, MODEL, "", 10, 0).check([], True)
    assert sent["authorization"] == f"Bearer {'secret-API_KEY' if is_openai else KEY}"
    assert ("secret" in str(sent)) == ("openai-project" in sent) == is_openai


def test_a_wrong_key_name_or_address_stops_the_run_at_the_start(server, monkeypatch):
    def start(*changes):
        with pytest.raises(InputError) as raised:
            Predictor("zero_shot_vlm", overrides=[*server.options, *changes])
        assert KEY not in str(raised.value)
        return str(raised.value)

    monkeypatch.setenv("MEVIS_VLM_API_KEY", KEY)
    assert f"It lists: {MODEL}" in start("MODEL.VLM_SELECTOR.MODEL", "another")
    server.key = "another"
    assert "refuses the key in $MEVIS_VLM_API_KEY" in start()
    assert "must be like" in start("MODEL.VLM_SELECTOR.BASE_URL", f"http://me:{KEY}@127.0.0.1/v1")
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1"
        assert "cannot reach" in start("MODEL.VLM_SELECTOR.BASE_URL", address)


def test_the_start_sends_as_many_pictures_as_a_dialogue_and_stops_at_a_refusal(server):
    server.trial = [(400, "At most 5 image(s) may be provided in one request.")]
    with pytest.raises(ModelError, match=r"32 pictures.*At most 5"):
        Predictor(vlm=MODEL, vlm_url=server.address)
    assert pictures(server.trials[0]) == 32


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((400, "API key not valid. Please pass a valid API key."), "needs a key"),
        ({"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}, "Raise max_tok"),
        ({"choices": [{"message": {"content": "?"}}], "usage": {"prompt_tokens": 4096}}, "CONTEXT"),
    ],
)
def test_the_start_names_a_wrong_key_a_low_limit_and_a_short_context(server, reply, message):
    server.trial = [reply]
    with pytest.raises(ModelError, match=message):
        ServedVlm(server.address, MODEL, "", 10, 0).check([], False)


def test_the_fields_that_a_reasoning_model_refuses_are_changed(server):
    server.trial = [
        (400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        (400, "Unsupported value: 'temperature' does not support 0 with this model."),
        "Yes",
    ]
    model = ServedVlm(server.address, MODEL, '{"temperature": 0, "max_tokens": 9}', 10, 0)
    model.check([], True)
    server.script = ["Fine"]
    ask(model, lambda chat: chat.say(["Well?"], str))
    assert {**server.requests[0], "messages": 0} == {
        "model": MODEL,
        "messages": 0,
        "max_completion_tokens": 9,
    }


@pytest.mark.parametrize(("has_bfloat16", "dtype"), [(True, "auto"), (False, torch.float16)])
def test_a_gpu_without_bfloat16_loads_a_local_model_in_float16(monkeypatch, has_bfloat16, dtype):
    monkeypatch.setattr(local, "has_bfloat16", lambda _: has_bfloat16)
    monkeypatch.setattr(local, "load_pretrained", lambda *_, dtype: dtype)
    model = SimpleNamespace(name="", runtime="auto", device=torch.device("cuda"))
    assert local.LocalVlm._load_model(model) == dtype


def test_an_address_in_a_checkpoint_is_never_used(server, tmp_path):
    Checkpoint(load_config("zero_shot_vlm", server.options), {}, 0, {}).save(tmp_path / "x.pth")
    with pytest.raises(InputError, match="never used"):
        Predictor(weights=tmp_path / "x.pth")
    assert Predictor(weights=tmp_path / "x.pth", overrides=server.options).model.selector.model


def test_a_real_small_model_in_process_tells_two_pictures_apart():
    name = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    selector = VlmSelector(load_config("zero_shot_vlm", ["MODEL.VLM_SELECTOR.MODEL", name]))
    question = "Is this picture red? Answer yes or no."
    jpegs = (
        cv2.imencode(".jpg", np.full((64, 64, 3), x, np.uint8))[1]
        for x in ((0, 0, 255), (255, 0, 0))
    )
    red, blue = (
        ask(selector.model, partial(Chat.yes_or_no, parts=[x.tobytes(), question])) for x in jpegs
    )
    assert selector.mode == "yes_no" and red > blue + 0.2
