"""The one set of models, which the demo's threads share."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from mevis_ext.common.cancelling import cancelled_by
from mevis_ext.data.video_input import VideoSource
from mevis_ext.inference.editing import Editor
from mevis_ext.inference.editing.marker import Window
from mevis_ext.inference.predictor import Predictor
from mevis_ext.modeling.encoders.sam2.model import Sam2
from mevis_ext.modeling.encoders.sam2.segments import Encoding


class SharedModels:
    """Threads take turns between two calls of a model. A click has a decoder that needs no turn."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._queue: deque[int] = deque()  # Of threads. It is the first one's turn.
        self._changed, self._decoding = threading.Condition(), threading.Lock()
        self._decoder: Sam2 | None = None

    def editor(self, source: VideoSource) -> Editor:
        return Editor(self.predictor, source, self._decode, self.turn)

    def prepare(self, editor: Editor, frame: int, window: Window | None) -> None:
        """Must come before a mark in that frame."""
        encoding = editor.marker.prepare(frame, window).encoding
        if self._decoder is None:
            with self.turn():  # Models must not be loaded or converted by two threads at once.
                self._decoder = self._decoder or self._loaded_decoder(encoding)

    @contextmanager
    def turn(self) -> Iterator[None]:
        self._wait()
        try:
            yield
        finally:
            self._leave()

    @contextmanager
    def long_turn(self, must_stop: Callable[[], bool]) -> Iterator[None]:
        """Before each call of a model, it lets the others go first, and may raise `Cancelled`."""
        owner = threading.get_ident()

        def at_call() -> bool:
            if threading.get_ident() == owner:
                self._leave()
                self._wait()
            return must_stop()

        with self.turn(), cancelled_by(ComputedEvent(at_call)):
            yield

    def _wait(self) -> None:
        with self._changed:
            self._queue.append(own := threading.get_ident())
            self._changed.wait_for(lambda: self._queue[0] == own)

    def _leave(self) -> None:
        with self._changed:
            self._queue.popleft()
            self._changed.notify_all()

    def _loaded_decoder(self, encoding: Encoding) -> Sam2:
        decoder = Sam2(**Sam2.arguments(self.predictor.cfg)).to(self.predictor.model.device)
        draft = torch.zeros(1, 1, *encoding.fine.shape[2:])
        for count, mask in [(1, None), (2, None), (3, draft)]:  # These have a graph each.
            decoder.decode(encoding, torch.ones(1, count, 3), mask=mask)
        return decoder

    def _decode(self, encoding: Encoding, points: Tensor, mask: Tensor | None) -> list[Tensor]:
        assert self._decoder
        with self._decoding:
            return self._decoder.decode(encoding, points, mask=mask)


class ComputedEvent(threading.Event):
    """An event that is set whenever a function says so."""

    def __init__(self, function: Callable[[], bool]) -> None:
        super().__init__()
        self._function = function

    def is_set(self) -> bool:
        return self._function()
