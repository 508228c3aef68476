"""A conversation with a vision-language model, whose replies are paid for once."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.files import atomic_path

Part = str | bytes  # A text, or a JPEG.
USAGE = ("calls", "cached_calls", "prompt_tokens", "completion_tokens", "fallbacks", "changed")


@dataclass(frozen=True)
class Message:
    role: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Reply:
    """Attributes: yes: the log-odds of yes against no, where that was asked for and given."""

    text: str
    yes: float | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Refused(Exception):
    """The model will not answer this request, though it may answer others."""


class Vlm(Protocol):
    @property
    def identity(self) -> Any:
        """All that its replies depend on besides the messages, as JSON."""

    def reply(self, messages: Sequence[Message], is_yes_or_no: bool) -> Reply: ...


class Chat:
    """One sentence's requests."""

    def __init__(self, model: Vlm, cache: Cache | None) -> None:
        self._model, self._cache = model, cache
        self.messages: list[Message] = []
        self.usage = Counter(dict.fromkeys(USAGE, 0))

    def say(self, parts: Sequence[Part]) -> str:
        """Goes on with the conversation."""
        self.messages.append(Message("user", parts))
        return self._ask(list(self.messages), False).text

    def yes_or_no(self, parts: Sequence[Part]) -> float | None:
        """A question on its own. Returns: the log-odds of yes."""
        self.messages.append(Message("user", parts))
        return self._ask(self.messages[-1:], True).yes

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

    def _ask(self, messages: Sequence[Message], is_yes_or_no: bool) -> Reply:
        parts = (part for each in messages for part in (each.role, *each.parts))
        key = digest(
            self._model.identity,
            is_yes_or_no,
            [each if isinstance(each, str) else [each.hex()] for each in parts],
        )
        if self._cache and (stored := self._cache.get("replies", key)):
            reply = Reply(**json.loads(stored))
            self.usage["cached_calls"] += 1
        else:
            self.usage["calls"] += 1
            reply = self._model.reply(messages, is_yes_or_no)
            self.usage["prompt_tokens"] += reply.prompt_tokens
            self.usage["completion_tokens"] += reply.completion_tokens
            if self._cache:
                self._cache.put("replies", key, json.dumps(asdict(reply)).encode())
        odds = "" if reply.yes is None else f" (log-odds of yes: {reply.yes:.2f})"
        self.messages.append(Message("assistant", [reply.text + odds]))
        return reply


def quoted(text: str) -> str:
    """A user's words, which can neither end their quotation nor spell a model's special token."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
