"""A model behind an OpenAI-compatible server."""

import base64
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import simplejpeg

from mevis_ext.common.errors import InputError
from mevis_ext.common.fingerprint import digest_code
from mevis_ext.modeling.selectors.vlm.chat import Message, Part, Refused, Reply

KEY_VARIABLE, _OPENAI_KEY_VARIABLE = "MEVIS_VLM_API_KEY", "OPENAI_API_KEY"
_OPENAI = re.compile(r"https://([a-z0-9-]+\.)?api\.openai\.com(:443)?(/.*)?", re.I | re.A)
_BARE_ANSWER = 1.0  # The log-odds of a yes from a server that gives no probabilities.
_ALTERNATIVES = 5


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

    @cached_property
    def identity(self) -> Any:
        return [self._address, self._name, self._fields, digest_code(self)]

    def check(self) -> None:
        """Raises now what every request would."""
        import openai

        listed: list[str] = []
        with self._explained(), suppress(openai.NotFoundError, AttributeError, TypeError):
            listed = [each.id for each in self._client.with_options(max_retries=1).models.list()]
        if self._name in listed:
            return
        # Some servers answer to names that they do not list.
        picture = simplejpeg.encode_jpeg(np.zeros((64, 64, 3), np.uint8))
        try:
            self.reply([Message("user", [picture, "Is this black?"])], True)
        except (Refused, InputError) as error:
            offer = f" It lists: {', '.join(listed[:20])}." if listed else ""
            raise InputError(
                f"cannot use the model {self._name!r} (MODEL.VLM_SELECTOR.MODEL): {error}{offer}"
            ) from None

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
            choice, usage = response.choices[0], response.usage
            text = self._without_key(str(choice.message.content or ""))
            tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else ()
            return Reply(text, _odds_of_yes(choice, text) if is_yes_or_no else None, *tokens)
        except (AttributeError, TypeError, IndexError, json.JSONDecodeError):
            raise Refused("the server's reply is not a chat completion.") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import openai

        server = f"the server at {self._address}"
        try:
            yield
        except openai.APITimeoutError:
            raise InputError(
                f"{server} does not answer in time. Raise MODEL.VLM_SELECTOR.TIMEOUT, or lower "
                "its CONCURRENCY. The replies so far are kept."
            ) from None
        except openai.APIConnectionError:
            raise InputError(
                f"cannot reach {server}. Check MODEL.VLM_SELECTOR.BASE_URL, and that it is running."
            ) from None
        except openai.APIStatusError as error:
            status, said = error.status_code, " ".join(self._without_key(error.message).split())
            if status in (401, 403):
                fault = "refuses the key" if self._key else "needs a key"
                raise InputError(f"{server} {fault} in ${self._key_variable}.") from None
            kind = Refused if status in (400, 413, 422) else InputError
            hint = " An address usually ends in /v1." if status == 404 else ""
            raise kind(f"{server} answered {status}: {said[:300]}.{hint}") from None

    def _without_key(self, text: str) -> str:
        """A server may repeat it. One of a few letters is a placeholder, and may be any word."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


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
        "MODEL.VLM_SELECTOR.BASE_URL must be like http://localhost:8000/v1, with no password or "
        f"query. A key goes in ${KEY_VARIABLE}, or OpenAI's own in ${_OPENAI_KEY_VARIABLE}."
    )


def _content(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    address = f"data:image/jpeg;base64,{base64.b64encode(part).decode()}"
    return {"type": "image_url", "image_url": {"url": address}}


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
