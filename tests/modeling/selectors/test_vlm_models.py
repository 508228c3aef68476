"""Reaching a model: a server's address, key and limits, or one in this process."""

import socket
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import cv2
import numpy as np
import openai
import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.common.errors import InputError, ModelError
from mevis_ext.config import load_config
from mevis_ext.modeling.checkpoint import Checkpoint
from mevis_ext.modeling.selectors import VlmSelector
from mevis_ext.modeling.selectors.vlm import local
from mevis_ext.modeling.selectors.vlm.chat import Chat
from mevis_ext.modeling.selectors.vlm.server import ServedVlm
from tests.support.asking import KEY, ask, pictures
from tests.support.scripted_server import MODEL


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
