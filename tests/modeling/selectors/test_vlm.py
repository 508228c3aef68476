"""The real selector and client, against a scripted server."""

import socket
import threading
import time
from functools import partial
from importlib import import_module

import cv2
import numpy as np
import openai
import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.common.cache import Cache
from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.modeling.checkpoint import Checkpoint
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.selectors import EvidenceSelector, VlmSelector
from mevis_ext.modeling.selectors.vlm.chat import Chat
from mevis_ext.modeling.selectors.vlm.dialogue import read_verdict
from mevis_ext.modeling.selectors.vlm.pictures import covering_frames
from mevis_ext.modeling.selectors.vlm.server import ServedVlm
from mevis_ext.structures import MaskStore
from tests.support.moving_boxes import FRAMES, Thing, clip_from, texture, tracks_of
from tests.support.scripted_server import MODEL, scripted_server, texts, verdict

SENTENCE = "the one moving right"  # The evidence alone chooses track 0.
KEY = "sk-a-key-for-these-tests"
SIDE = 160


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
    return tracks.with_fields(masks=masks), clip_from(pictures)


@pytest.fixture(scope="module")
def sam():
    return Sam2.shared(**Sam2.arguments(load_config("zero_shot")))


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


@pytest.mark.parametrize("ids", [(2,), (0, 1)])
def test_the_model_may_choose_one_or_many(select, ids):
    selection = select(verdict(ids, reason="It is\n<b>eating</b>.\x1b"))
    assert selection.chosen == ids == tuple((selection.scores >= 0.5).nonzero()[:, 0].tolist())
    assert selection.reasons == ("The model says: It is <b>eating</b>.",)
    expected = {"calls": 1, "prompt_tokens": 100, "completion_tokens": 7, "changed": 1}
    assert {name: count for name, count in selection.usage.items() if count} == expected


@pytest.mark.parametrize("second", [(), (1,)])
def test_none_is_checked_by_a_closer_look(select, server, second):
    assert select(verdict(), verdict(second)).chosen == second
    assert "You accepted none" in texts(server.requests[1])


def test_doubt_gets_a_closer_look_for_a_bounded_number_of_rounds(select, server):
    selection = select(verdict(doubt=[1]), verdict(doubt=[2]), verdict([2], doubt=[0, 1]))
    assert (selection.chosen, len(server.requests)) == ((0, 2), 3)
    assert "Candidate 1:" in texts(server.requests[1])
    assert "no further look" in texts(server.requests[2])


@pytest.mark.parametrize(
    "reply", ["Sure! It is the dog.", verdict([99]), '{"accept": "all"}', "", {"choices": []}, 400]
)
def test_a_reply_that_cannot_be_used_falls_back_and_is_counted(select, reply):
    selection = select(reply)
    assert (selection.chosen, selection.usage["fallbacks"]) == ((0,), 1)


def test_a_reply_may_come_in_fences_and_after_thoughts():
    reply = f'Maybe {verdict([1])}? No.\n```json\n{{"reason": "a {{b}}", "accept": ["2"]}}\n```'
    assert read_verdict(reply, [1, 2]).accepted == {2}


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
    leading = [each["messages"][0]["content"][:17] for each in server.requests]
    assert all(each == leading[0] for each in leading)
    assert sum(part["type"] == "image_url" for part in leading[0]) == 8
    assert not any("<image>" in texts(each) for each in server.requests)
    assert "moves left" in texts(server.requests[0])


def test_the_frames_show_even_a_brief_track():
    tracks = tracks_of(Thing("", ((0.5, 0.5),)), Thing("", ((0.2, 0.2),), frames=range(4, 6)))
    assert covering_frames(tracks, 3) == [0, 5, 9, 18]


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
    model.check()
    assert Chat(model, None).say(["Is it?"]) == "Yes"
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
        return http.Response(200, json={"data": [{"id": MODEL}]})

    client, sent = openai.DefaultHttpxClient, {}
    http = import_module(client.__base__.__module__.partition(".")[0])
    offline = partial(client, transport=http.MockTransport(answer), trust_env=False)
    monkeypatch.setattr(openai, "DefaultHttpxClient", offline)
    monkeypatch.setenv("MEVIS_VLM_API_KEY", KEY)
    ServedVlm(address, MODEL, "", 10, 0).check()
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


def test_an_address_in_a_checkpoint_is_never_used(server, tmp_path):
    Checkpoint(load_config("zero_shot_vlm", server.options), {}, 0, {}).save(tmp_path / "x.pth")
    with pytest.raises(InputError, match="never used"):
        Predictor(weights=tmp_path / "x.pth")
    assert Predictor(weights=tmp_path / "x.pth", overrides=server.options).model.selector.model


def test_a_real_small_model_in_process_tells_two_pictures_apart():
    name = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    selector = VlmSelector(load_config("zero_shot_vlm", ["MODEL.VLM_SELECTOR.MODEL", name]))
    chat, question = Chat(selector.model, None), "Is this picture red? Answer yes or no."
    red, blue = (
        chat.yes_or_no(
            [cv2.imencode(".jpg", np.full((64, 64, 3), bgr, np.uint8))[1].tobytes(), question]
        )
        for bgr in ((0, 0, 255), (255, 0, 0))
    )
    assert selector.mode == "yes_no" and red > blue + 0.2
