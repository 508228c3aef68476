"""What each browser tab has uploaded and asked for, and the work behind its buttons."""

import logging
import shutil
import threading
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import simplejpeg

from mevis_ext.common.cancelling import Cancelled, cancelled_by, check_cancelled
from mevis_ext.common.errors import InputError, explanation
from mevis_ext.data.video_input import VideoSource, open_video
from mevis_ext.data.video_input.transparency import visible_part
from mevis_ext.inference.exports import SavedResult, export
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.inference.predictor import Predictor
from mevis_ext.structures import Tracks
from mevis_ext.structures.picks import Pick, Point
from mevis_ext.visualization.candidates import worth_showing
from mevis_ext.visualization.overlay import color_of, draw_masks

logger = logging.getLogger(__name__)

EXPIRED = "This has expired, as the demo keeps only its latest videos. Drop the video in again."
_TABS_KEPT = 10
_ABANDONED = 90  # Seconds of silence from a tab. Browsers wake a hidden one once a minute.
_PICTURE_SIDE = 1280
_SUFFIXES = {"cutout.mov": ".mov", "cutout.webm": ".webm", "blur": ".mp4"}


@dataclass(frozen=True)
class Question:
    """A sentence or an object, or neither, with clicks. With nothing at all, the candidates."""

    sentence: str = ""
    object: int | None = None
    points: Sequence[Point] = ()
    fps: float | None = None


@dataclass(eq=False)
class Run:
    question: Question
    stop: threading.Event = field(default_factory=threading.Event)
    progress: tuple[str, int, int] = ("Waiting for its turn", 0, 0)


@dataclass(frozen=True)
class Result:
    id: str
    question: Question
    saved: SavedResult


class Tab:
    """One video. A result stays until a later run has made a whole new one."""

    def __init__(self, folder: Path, video: Path) -> None:
        self.folder, self.video, self.source = folder, video, open_video(video, check=True)
        self.run: Run | None = None
        self.result: Result | None = None
        self.candidates: tuple[VideoSource, Tracks] | None = None
        self.message, self.seen_at = "", time.monotonic()
        self._read, self._reading = self.source.reader(), threading.Lock()
        self._read_rgba = self.source.rgba_reader and self.source.rgba_reader()

    def stop(self, message: str = "") -> None:
        if run := self.run:
            run.stop.set()
            self.run, self.message = None, message

    def state(self) -> dict[str, Any]:
        self.seen_at = time.monotonic()
        run, result, source, found = self.run, self.result, self.source, self.candidates
        answer = result and result.saved.sentences[0]
        return {
            "video": {"id": self.folder.name, "name": self.video.name, "frames": len(source)},
            "progress": run and run.progress,
            "question": latest.question if (latest := run or result) else None,
            "result": result and {"id": result.id, "text": f'"{answer and answer.text}"\n{answer}'},
            "candidates": found and found[1].ids.tolist(),
            "message": self.message,
        }

    def view(self, frame: int) -> dict[str, Any]:
        """A frame's time and size, and the candidates' boxes in it as shares of that size."""
        boxes = []
        if self.candidates:
            source, tracks = self.candidates
            index = source.index_at(self.source.times[frame])
            for row, track_id in enumerate(tracks.ids.tolist()):
                if tracks.at("presence", row, index) > 0:
                    box = tracks.at("boxes", row, index).clamp(0, 1).tolist()
                    label = tracks.labels[row] if tracks.labels else "object"
                    boxes.append(
                        {"id": track_id, "label": label, "box": box, "color": color_of(track_id)}
                    )
        return {"time": self.source.times[frame], "size": self.source.size, "boxes": boxes}

    def picture(self, frame: int) -> bytes:
        with self._reading:
            pixels = self._read(frame)
            rgba = self._read_rgba(frame) if self._read_rgba else None
        if result := self.result:
            times, now = result.saved.masks.times, self.source.times[frame]
            nearest = min(range(len(times)), key=lambda each: abs(times[each] - now))
            mask = visible_part(result.saved.union(nearest), rgba)
            pixels = draw_masks(pixels, [mask], [color_of(0)])
        scale = min(1, _PICTURE_SIDE / max(pixels.shape))
        height, width = pixels.shape[0] * scale, pixels.shape[1] * scale * self.source.pixel_aspect
        size = max(1, round(width)), max(1, round(height))
        return simplejpeg.encode_jpeg(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), 90)

    def download(self, result_id: str, kind: str) -> Path:
        """Args: kind: "masks", a format of labels, or a key of `_SUFFIXES`."""
        saved = self.saved(result_id)
        format, folder = kind.partition(".")[0], saved.record.parent
        if not format.isalpha():
            raise InputError(f"there is no download called {kind!r}.")
        path = self.folder / result_id / f"{format}{_SUFFIXES.get(kind, '.zip')}"
        if kind == "masks" and not path.exists():
            shutil.make_archive(str(path.with_suffix("")), "zip", folder.parent)
        elif not path.exists():
            export(saved, format, path)
        return path

    def saved(self, result_id: str) -> SavedResult:
        result = self.result
        if result is None or result.id != result_id or not result.saved.record.exists():
            raise InputError("this result has expired. Segment again.")
        return result.saved

    def explain(self, error: Exception) -> str:
        if (message := explanation(error)) is None:
            logger.error("a run failed", exc_info=error)
        return f"Error: {message or repr(error)}".replace(str(self.video), self.video.name)


class Tabs:
    """The tabs' runs take turns, as they share one model."""

    def __init__(self, predictor: Predictor, folder: Path) -> None:
        self.folder, self._predictor = folder, predictor
        self.by_key: dict[str, Tab] = {}
        self._worker = ThreadPoolExecutor(1)

    def add(self, key: str, tab: Tab) -> None:
        self.remove(key)
        self.by_key[key] = tab
        if len(self.by_key) > _TABS_KEPT:
            self.remove(min(self.by_key, key=lambda each: self.by_key[each].seen_at))

    def remove(self, key: str) -> None:
        if tab := self.by_key.pop(key, None):
            tab.stop()
            self._worker.submit(shutil.rmtree, tab.folder, ignore_errors=True)  # After its run.

    def close(self) -> None:
        for key in list(self.by_key):
            self.remove(key)
        self._worker.shutdown()

    def start(self, tab: Tab, question: Question) -> None:
        """In place of the tab's present run."""
        tab.stop()
        tab.run, tab.message = Run(question), ""
        self._worker.submit(self._work, tab, tab.run)

    def _work(self, tab: Tab, run: Run) -> None:
        message = ""
        try:
            with cancelled_by(run.stop):
                self._answer(tab, run)
        except Cancelled:
            message = "Stopped."
        except Exception as error:
            message = tab.explain(error)
        if tab.run is run:
            tab.run, tab.message = None, message

    def _answer(self, tab: Tab, run: Run) -> None:
        def progress(stage: str, done: int, total: int) -> None:
            if time.monotonic() - tab.seen_at > _ABANDONED:
                run.stop.set()
            check_cancelled()
            run.progress = stage, done, total

        progress("Starting", 0, 0)
        question = run.question
        source = tab.source
        if question.fps is not None:
            source = open_video(tab.video, question.fps, check=True)
        of = question.object if question.object is not None else question.sentence.strip() or None
        if of is None and not question.points:
            found = self._predictor.candidates(source, progress=progress)
        else:
            pick = Pick(tuple(question.points), of)
            found = self._predictor.segment(source, progress=progress, picks=[pick])
        if not question.points and question.object is None:
            tab.candidates = source, worth_showing(found.candidates, found.chosen_ids)
        if found.answers:
            name = uuid.uuid4().hex
            saved = SavedResult(save_outputs(found, tab.folder / name / "output", progress))
            earlier, tab.result = tab.result, Result(name, question, saved)
            if earlier:
                shutil.rmtree(tab.folder / earlier.id, ignore_errors=True)
