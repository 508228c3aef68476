"""A conversation with a vision-language model, whose replies are paid for once."""

import json
import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.files import atomic_path

MessagePart = str | bytes  # A text, or a JPEG.
_USAGE = ("calls", "cached_calls", "pictures", "prompt_tokens", "completion_tokens")
CUT_OFF = (
    "its reply was cut off at the limit of tokens, which reasoning counts against too. Raise "
    "max_tokens in MODEL.VLM_SELECTOR.REQUEST."
)
Result = TypeVar("Result")
# Work that pauses after sending each request, so that others can send theirs. See `take_turns`.
Turns = Generator[None, None, Result]


@dataclass(frozen=True)
class Message:
    role: str
    parts: Sequence[MessagePart]


@dataclass(frozen=True)
class Reply:
    """
    Attributes:
        yes: The log-odds of yes against no, where that was asked for and given.
        is_cut_off: It ended at the request's limit of tokens.
    """

    text: str
    yes: float | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_cut_off: bool = False


class Refused(Exception):
    """The model will not answer this request, though it may answer others."""


class Vlm(Protocol):
    @property
    def identity(self) -> Any:
        """All that its replies depend on besides the messages, as JSON."""

    def check(self, pictures: Sequence[bytes], is_yes_or_no: bool) -> None:
        """Raises now what every request with so many pictures would."""

    def reply(self, messages: Sequence[Message], is_yes_or_no: bool) -> Reply: ...


class Chat:
    """One sentence's requests."""

    def __init__(self, model: Vlm, cache: Cache | None, senders: Executor) -> None:
        self._model, self._cache, self._senders = model, cache, senders
        self.messages: list[Message] = []
        self.usage = Counter(dict.fromkeys(_USAGE, 0))

    def say(self, parts: Sequence[MessagePart], read: Callable[[str], Result]) -> Turns[Result]:
        """Goes on with the conversation. Args: read: raises `Refused` if it cannot use a reply."""
        self.messages.append(Message("user", parts))
        return self._ask(list(self.messages), False, lambda reply: read(reply.text))

    def yes_or_no(self, parts: Sequence[MessagePart]) -> Turns[float]:
        """A question on its own. Returns: the log-odds of yes."""
        self.messages.append(Message("user", parts))
        return self._ask(self.messages[-1:], True, _odds)

    def save(self, folder: Path) -> None:
        """As dialogue.txt, beside its pictures."""
        lines, pictures = [], 0
        for message in self.messages:
            lines.append(f"=== {message.role} ===")
            for part in message.parts:
                if isinstance(part, bytes):
                    pictures += 1
                    with atomic_path(folder / f"{pictures:02d}.jpg") as path:
                        path.write_bytes(part)
                lines.append(part if isinstance(part, str) else f"[{pictures:02d}.jpg]")
        with atomic_path(folder / "dialogue.txt") as path:
            path.write_text("\n".join(lines) + "\n", "utf-8", "replace")

    def _ask(
        self, messages: Sequence[Message], is_yes_or_no: bool, read: Callable[[Reply], Result]
    ) -> Turns[Result]:
        parts = [part for each in messages for part in (each.role, *each.parts)]
        key = digest(
            self._model.identity,
            is_yes_or_no,
            [each if isinstance(each, str) else [each.hex()] for each in parts],
        )
        if stored := self._cache and self._cache.get("replies", key):
            self.usage["cached_calls"] += 1
            yield
            reply = Reply(**json.loads(stored))
        else:
            self.usage.update(calls=1, pictures=sum(isinstance(each, bytes) for each in parts))
            sent = self._senders.submit(self._fetch, messages, is_yes_or_no, read, key)
            yield
            reply = sent.result()
            self.usage["prompt_tokens"] += reply.prompt_tokens
            self.usage["completion_tokens"] += reply.completion_tokens
        odds = "" if reply.yes is None else f" (log-odds of yes: {reply.yes:.2f})"
        self.messages.append(Message("assistant", [reply.text + odds]))
        return _read(reply, read)

    def _fetch(
        self,
        messages: Sequence[Message],
        is_yes_or_no: bool,
        read: Callable[[Reply], object],
        key: str,
    ) -> Reply:
        """A reply that can be used is kept at once, in case the run is stopped before its turn."""
        reply = self._model.reply(messages, is_yes_or_no)
        with suppress(Refused):
            _read(reply, read)
            if self._cache:
                self._cache.put("replies", key, json.dumps(asdict(reply)).encode())
        return reply


def take_turns(works: Iterable[Turns[Result]]) -> list[Result]:
    """Runs them side by side in this thread, in an order that no reply's delay changes."""
    running, results = dict(enumerate(works)), {}
    while running:
        for place, work in list(running.items()):
            try:
                next(work)
            except StopIteration as end:
                results[place] = end.value
                del running[place]
    return [results[place] for place in sorted(results)]


def quoted(text: str) -> str:
    """A user's words, which can neither end their quotation nor spell a model's special token."""
    return encodable(json.dumps(text, ensure_ascii=False)).replace("<", "\\u003c")


def encodable(text: str) -> str:
    """Without halves of characters, which JSON can hold and UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode()


def _read(reply: Reply, read: Callable[[Reply], Result]) -> Result:
    try:
        return read(reply)
    except Refused:
        if reply.is_cut_off:
            raise Refused(CUT_OFF) from None
        raise


def _odds(reply: Reply) -> float:
    if reply.yes is None or not math.isfinite(reply.yes):
        raise Refused("it answered neither yes nor no.")
    return reply.yes
