"""One browser tab: its editor, and what it is waiting for."""

import shutil
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from mevis_ext.cli.demo.commands import Click, Command
from mevis_ext.cli.demo.models import SharedModels
from mevis_ext.cli.demo.wording import without_codes
from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.editing import Editor
from mevis_ext.inference.editing.history import UndoHistory
from mevis_ext.inference.editing.work import identity_of
from mevis_ext.inference.predictor import checked_sentences
from mevis_ext.inference.results import Segmentation
from mevis_ext.structures import Tracks

_EARLIER_VIDEOS = 3  # Undo leads back to so many, with their objects.
_SILENT_SECONDS = 90  # Then a tab counts as closed. Browsers wake a hidden one once a minute.


@dataclass(eq=False)
class Job:
    """
    Attributes:
        sentence: To find. None for the candidates alone, and for a download.
        steps: So many could be undone when the sentence was asked.
    """

    sentence: str | None = None
    steps: int = -1
    progress: tuple[str, int, int] = ("Waiting for its turn", 0, 0)
    since: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class OpenVideo:
    """Attributes: candidates: Each one's row, by its identity."""

    path: Path
    editor: Editor
    candidates: dict[str, Tracks] = field(default_factory=dict)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


class Tab:
    """
    Attributes:
        searches, downloads: Those that are under way or waiting. One that is taken out stops.
        is_paused: Its objects are not being followed.
        visit: The id of the page's latest load, as requests may arrive out of order.
        files: By key, the latest downloads.
        message: What went wrong, or why nothing happened. The next change clears it.
    """

    def __init__(self, models: SharedModels, folder: Path, video: OpenVideo) -> None:
        self.folder, self._models, self._lock = folder, models, threading.RLock()
        self.videos = UndoHistory(video, _EARLIER_VIDEOS)
        self._uploads = {video.path}
        self.searches: list[Job] = []
        self.downloads: list[Job] = []
        self.is_paused, self.message = False, ""
        self.seen_at, self.visit = time.monotonic(), ""
        self.ended_visit: str | None = None
        self.files: dict[str, Path] = {}

    @property
    def editor(self) -> Editor:
        return self.videos.present.editor

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self.seen_at > _SILENT_SECONDS

    @property
    def is_away(self) -> bool:
        """Whether its page has been closed or left. It may come back."""
        return self.is_silent or self.visit == self.ended_visit

    @property
    def search_to_undo(self) -> Job | None:
        """A sentence that is the latest change, but has no answer yet."""
        steps = len(self.editor.history.past)
        return next((each for each in reversed(self.searches) if each.steps >= steps), None)

    def open(self, video: OpenVideo) -> None:
        with self._changing():
            self.searches = []
            self._push(video)

    def click(self, click: Click) -> None:
        editor, window = self.editor, click.view.window
        self._models.prepare(editor, click.view.index_in(editor.source), window)
        with self._changing():
            mark = click.mark_in(editor.source)
            if click.view.video != self.videos.present.id:
                self.message = "The frames have changed since that click. Click again."
            elif click.tool == "choose":
                editor.pick(mark, window)
            elif click.tool == "add" and not editor.include(mark, window):
                self.message = "That is part of the selected object already."
            elif click.tool == "remove" and not editor.correct(mark, window):
                self.message = "That is not on the selected object, so nothing was removed."

    def do(self, command: Command) -> None:
        if command.action == "stop":  # Not behind the lock, which a slow change may hold.
            self.searches, self.downloads = [], []
            self.is_paused, self.message = bool(self.editor.unfinished()), "Stopped."
            return
        with self._changing(resumes=command.action in ("continue", "find", "choose")):
            editor, id = self.editor, -1 if command.id is None else command.id
            match command.action:
                case "find":
                    asked = Job(checked_sentences(command.text)[0], len(editor.history.past))
                    self.searches = [*self.searches, asked]
                case "candidates":
                    self.searches = [*self.searches, Job()]
                case "choose":
                    self._choose(id)
                case "select":
                    editor.select(command.id)
                case "rename":
                    editor.rename(id, command.text)
                case "hide" | "show":
                    editor.hide(id, command.action == "hide")
                case "delete":
                    editor.delete(editor.work.selected if command.id is None else id)
                case "undo" if job := self.search_to_undo:
                    self.end(job)
                    self.message = f'No longer looking for "{job.sentence}".'
                case "undo" if editor.history.past:
                    editor.history.undo()
                case "redo" if editor.history.future:
                    editor.history.redo()
                case "undo" if self.videos.past:
                    self.searches = []
                    self.videos.undo()
                case "redo" if self.videos.future:
                    self.searches = []
                    self.videos.redo()
                case "fps":
                    self._set_fps(command.fps)

    def take(self, job: Job, video: OpenVideo, found: Segmentation, is_untouched: bool) -> None:
        """What a search has found. Args: is_untouched: No other change was made meanwhile."""
        shown = found.shown_candidates()
        with self._lock:
            if job not in self.searches or video is not self.videos.present:
                return
            video.candidates = {identity_of(shown[row]): shown[row] for row in range(len(shown))}
            video.editor.marker.scene = found.candidates
            if found.chosen_ids:
                video.editor.add_answers(found, selects=is_untouched)
                self.videos.future.clear()
            elif found.answers:
                said = [f'Nothing matches "{job.sentence}".', *found.answers[0].reasons]
                self.message = without_codes(" ".join(said), found.answers[0].text)
            elif not len(shown):
                self.message = "No candidate was found. Click on the object, or drag a box."
            self.end(job)

    def end(self, job: Job) -> None:
        with self._lock:
            self.searches = [each for each in self.searches if each is not job]
            self.downloads = [each for each in self.downloads if each is not job]

    def _choose(self, id: int) -> None:
        for track in self.videos.present.candidates.values():
            if int(track.ids[0]) == id:
                return self.editor.choose(track.to(self._models.predictor.model.device))
        raise InputError("that candidate is gone.")

    def _set_fps(self, fps: float | None) -> None:
        """A search that is under way starts again on the new frames."""
        video = self.videos.present
        if video.editor.work.objects:
            raise InputError("the frames cannot be changed once there are objects.")
        source = open_video(video.path, fps, check=True)
        self._push(OpenVideo(video.path, self._models.editor(source)))

    def _push(self, video: OpenVideo) -> None:
        """Deletes the uploads that neither undo nor redo leads to."""
        self.editor.history.future.clear()
        # Videos without work must not push out one that has some, even if it is all deleted.
        self.videos.past = [
            x for x in self.videos.past if x.editor.work.objects or x.editor.history.past
        ]
        self.videos.push(video)
        kept = {each.path for each in (*self.videos.past, video)}
        for path in self._uploads - kept:
            shutil.rmtree(path.parent, ignore_errors=True)
        self._uploads = kept

    @contextmanager
    def _changing(self, resumes: bool = True) -> Iterator[None]:
        with self._lock:
            editor, self.message = self.editor, ""
            past = editor.history.past
            yield
            self.is_paused &= not resumes
            if editor.history.past is not past:  # After a new step, nothing is left to redo.
                self.videos.future.clear()
