"""A model behind an OpenAI-compatible server."""

import base64
import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from mevis_ext.common.errors import InputError, ModelError
from mevis_ext.common.fingerprint import digest_code
from mevis_ext.modeling.selectors.vlm.chat import (
    CUT_OFF,
    Message,
    MessagePart,
    Refused,
    Reply,
    encodable,
)

logger = logging.getLogger(__name__)

KEY_VARIABLE, _OPENAI_KEY_VARIABLE = "MEVIS_VLM_API_KEY", "OPENAI_API_KEY"
_OPENAI = re.compile(r"https://([a-z0-9-]+\.)?api\.openai\.com(:443)?(/.*)?", re.I | re.A)
_BARE_ANSWER = 1.0  # The log-odds of a yes from a server that gives no probabilities.
_ALTERNATIVES = 5
# The library does not validate what a server sends, so reading it may raise any of these.
_MALFORMED = (AttributeError, TypeError, LookupError, ValueError, OverflowError, RecursionError)
_WORD = "walnut"
_FIRST_WORDS = f"This is a test of the connection, with blank pictures. The test word is {_WORD}."
_LAST_WORDS = "Reply with the test word alone."
_SHORT_CONTEXTS = range(2000, 4097)  # Tokens. Ollama cuts a request to such a length, silently.


class ServedVlm:
    def __init__(self, address: str, name: str, request: str, timeout: float, retries: int) -> None:
        """The arguments are keys of MODEL.VLM_SELECTOR."""
        try:
            import openai
        except ImportError:
            raise InputError("a model server needs the `vlm` extra: pip install openai") from None
        self._address, self._name = _checked(address), name
        try:
            self._fields = {**json.loads(request or "{}")}
        except (ValueError, TypeError):
            raise InputError("MODEL.VLM_SELECTOR.REQUEST must be a JSON object.") from None
        is_openai = _OPENAI.fullmatch(self._address)
        self._key_variable = _OPENAI_KEY_VARIABLE if is_openai else KEY_VARIABLE
        self._key = os.environ.get(self._key_variable, "").strip()
        self._client = openai.OpenAI(
            base_url=self._address,
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=retries,
            # Frames go to the address that was given, and to no other.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                event_hooks={"request": [] if is_openai else [self._replace_headers]},
            ),
        )
        self._gives_odds = True
        self.identity = [self._address, name, dict(self._fields), digest_code(self)]

    def check(self, pictures: Sequence[bytes], is_yes_or_no: bool) -> None:
        """Raises now what every request with so many pictures would."""
        question = "Is this picture grey? Answer yes or no." if is_yes_or_no else _LAST_WORDS
        try:
            reply = self._adapted([Message("user", [_FIRST_WORDS, *pictures, question])])
            if not reply.text.strip():
                raise Refused(CUT_OFF if reply.is_cut_off else "its reply is empty.")
        except (Refused, ModelError) as error:
            raise ModelError(
                f"cannot use the model {self._name!r} with {len(pictures)} pictures in a request: "
                f"{error}{self._others()}"
            ) from None
        if not is_yes_or_no and _WORD not in reply.text.lower():
            advice = (
                f"the model {self._name!r} could not repeat how a long request began. Its server "
                "may drop what does not fit: give it a context of 32,768 tokens, as with "
                "OLLAMA_CONTEXT_LENGTH=32768."
            )
            if reply.prompt_tokens in _SHORT_CONTEXTS:
                raise ModelError(f"{advice} It read only {reply.prompt_tokens:,}.")
            logger.warning(advice)

    def reply(self, messages: Sequence[Message], is_yes_or_no: bool) -> Reply:
        fields = dict(self._fields)
        if is_yes_or_no:
            fields |= {name: 1 for name in fields if re.fullmatch("max_.*tokens", name)}
        if is_yes_or_no and self._gives_odds:
            with suppress(Refused):
                odds = {"logprobs": True, "top_logprobs": _ALTERNATIVES}
                return self._complete(messages, fields | odds, True)
            self._gives_odds = False
        return self._complete(messages, fields, is_yes_or_no)

    def _adapted(self, messages: Sequence[Message]) -> Reply:
        """OpenAI's reasoning models take no temperature, and call the limit by another name."""
        while True:
            try:
                return self._complete(messages, self._fields, False)
            except Refused as error:
                if "max_completion_tokens" in str(error) and "max_tokens" in self._fields:
                    self._fields["max_completion_tokens"] = self._fields.pop("max_tokens")
                elif "temperature" in str(error) and "temperature" in self._fields:
                    del self._fields["temperature"]
                else:
                    raise

    def _others(self) -> str:
        """The server's models, if this is not among them. Some answer to names they do not list."""
        with suppress(Refused, ModelError, *_MALFORMED), self._explained():
            listed = [each.id for each in self._client.with_options(max_retries=0).models.list()]
            if listed and self._name not in listed:
                return f" It lists: {', '.join(listed[:20])}."
        return ""

    def _replace_headers(self, request: Any) -> None:
        """The library makes headers of $OPENAI_* variables, which are for OpenAI alone."""
        request.headers.clear()
        request.headers["Host"] = request.url.netloc.decode()
        request.headers.update({"Accept": "application/json", "User-Agent": "mevis_ext"})
        if request.content:
            request.headers["Content-Type"] = "application/json"
            request.headers["Content-Length"] = str(len(request.content))
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _complete(
        self, messages: Sequence[Message], fields: dict[str, Any], is_yes_or_no: bool
    ) -> Reply:
        given: Any = [
            {
                "role": each.role,
                "content": list(map(_content, each.parts))
                if each.role == "user"
                else each.parts[0],
            }
            for each in messages
        ]
        try:
            with self._explained():
                response = self._client.chat.completions.create(
                    model=self._name, messages=given, extra_body=fields
                )
            if fault := getattr(response, "error", None):
                raise Refused(f"the server says: {self._without_key(repr(fault))[:300]}.")
            choice = response.choices[0]
            text = self._without_key(str(choice.message.content or ""))
            odds = _odds_of_yes(choice, text) if is_yes_or_no else None
            read, written = (
                _count(response.usage, f"{x}_tokens") for x in ("prompt", "completion")
            )
            is_cut_off = choice.finish_reason == "length" and not (is_yes_or_no and text)
            return Reply(text, odds, read, written, is_cut_off)
        except ModelError:
            raise
        except _MALFORMED:
            raise Refused("the server's reply is not a chat completion.") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import openai

        server = f"the server at {self._address}"
        try:
            yield
        except openai.APITimeoutError:
            raise ModelError(
                f"{server} does not answer in time. Raise MODEL.VLM_SELECTOR.TIMEOUT, or lower "
                "its CONCURRENCY. The replies so far are kept."
            ) from None
        except openai.APIConnectionError:
            raise ModelError(
                f"cannot reach {server}. Check the address, and that it is running."
            ) from None
        except openai.APIStatusError as error:
            status, said = error.status_code, " ".join(self._without_key(error.message).split())
            if status in (401, 403) or (status == 400 and "API key" in said):  # As Google does.
                fault = "refuses the key" if self._key else "needs a key"
                raise ModelError(f"{server} {fault} in ${self._key_variable}.") from None
            kind = Refused if status in (400, 413, 422) else ModelError
            hint = " An address usually ends in /v1." if status == 404 else ""
            raise kind(f"{server} answered {status}: {said[:300]}.{hint}") from None

    def _without_key(self, text: str) -> str:
        """A server may repeat it. One of a few letters is a placeholder, and may be any word."""
        return encodable(text.replace(self._key, "[key]") if len(self._key) >= 8 else text)


def _checked(address: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address.strip())
        has_secret = parts.username or parts.password or parts.query
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and not has_secret
        ):
            return parts.geturl().removesuffix("/").removesuffix("/chat/completions")
    raise InputError(
        "--vlm-url, or MODEL.VLM_SELECTOR.BASE_URL, must be like http://localhost:8000/v1, with no "
        "password or query. "
        f"A key goes in ${KEY_VARIABLE}, or OpenAI's own in ${_OPENAI_KEY_VARIABLE}."
    )


def _content(part: MessagePart) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    address = f"data:image/jpeg;base64,{base64.b64encode(part).decode()}"
    return {"type": "image_url", "image_url": {"url": address}}


def _count(usage: Any, name: str) -> int:
    with suppress(*_MALFORMED):
        return max(int(getattr(usage, name)), 0)
    return 0


def _odds_of_yes(choice: Any, text: str) -> float | None:
    tokens = choice.logprobs.content if choice.logprobs else None
    if alternatives := tokens and tokens[0].top_logprobs:
        least = min(each.logprob for each in alternatives)
        yes, no = (
            [each.logprob for each in alternatives if each.token.strip().lower() == word]
            for word in ("yes", "no")
        )
        if yes or no:
            return float(np.logaddexp.reduce(yes or [least]) - np.logaddexp.reduce(no or [least]))
    word = re.match(r"\W*(yes|no)\b", text.lower())
    return _BARE_ANSWER * (1 if word[1] == "yes" else -1) if word else None
