"""All the tabs, and the two threads that work for them: one searches, and one follows objects."""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from mevis_ext.cli.demo.models import SharedModels
from mevis_ext.cli.demo.tab import Job, Tab
from mevis_ext.cli.demo.wording import explain
from mevis_ext.common.cancelling import Cancelled, check_cancelled

EXPIRED = "This has expired, as the demo keeps only its latest videos. Drop the video in again."
_TABS_KEPT = 10


class Tabs:
    def __init__(self, models: SharedModels, folder: Path) -> None:
        self.models, self.folder = models, folder
        self.by_key: dict[str, Tab] = {}
        self._is_closed = False
        self._workers = {}
        for step in (self._search, self._follow):
            awake = threading.Event()
            self._workers[awake] = threading.Thread(target=self._work, args=(step, awake))
            self._workers[awake].start()

    def add(self, key: str, tab: Tab) -> None:
        by_key = self.by_key | {key: tab}
        if len(by_key) > _TABS_KEPT:
            oldest = by_key.pop(min(by_key, key=lambda each: by_key[each].seen_at))
            oldest.searches, oldest.downloads = [], []
            shutil.rmtree(oldest.folder, ignore_errors=True)
        self.by_key = by_key  # The threads may be going through the earlier one.

    def wake(self) -> None:
        """There may be new work."""
        for each in self._workers:
            each.set()

    def close(self) -> None:
        self._is_closed = True
        for tab in self.by_key.values():
            tab.downloads = []
        self.wake()
        for each in self._workers.values():
            each.join()

    def _work(self, step: Callable[[], bool], awake: threading.Event) -> None:
        while not self._is_closed:
            awake.clear()
            if not step() and not self._is_closed:
                awake.wait()

    def _waiting(self) -> list[tuple[Job, Tab]]:
        jobs = (
            (job, tab) for tab in self.by_key.values() if not tab.is_away for job in tab.searches
        )
        return sorted(jobs, key=lambda each: each[0].since)

    def _search(self) -> bool:
        """One whole search. That of a tab that is away gives way, and starts anew on its return."""
        if not (waiting := self._waiting()):
            return False
        job, tab = waiting[0]
        video, work = tab.videos.present, tab.editor.work

        def must_stop() -> bool:
            is_stale = job not in tab.searches or video is not tab.videos.present
            gives_way = tab.is_silent or (tab.is_away and bool(self._waiting()))
            return self._is_closed or is_stale or gives_way

        def progress(stage: str, done: int, total: int) -> None:
            job.progress = stage, done, total
            check_cancelled()

        try:
            with self.models.long_turn(must_stop):
                progress("Starting", 0, 0)
                source = video.editor.source
                found = self.models.predictor.candidates(source, job.sentence or (), progress)
            tab.take(job, video, found, video.editor.work is work)
        except Cancelled:
            job.progress = Job.progress
        except Exception as error:
            if not must_stop():
                tab.message = explain(error)
                tab.end(job)
        self.wake()
        return True

    def _follow(self) -> bool:
        """One frame for each tab."""
        tabs = self.by_key.values()
        due = [x for x in tabs if not (x.is_away or x.is_paused) and x.editor.unfinished()]
        for tab in due:
            try:
                with self.models.long_turn(lambda: self._is_closed):
                    tab.editor.follow()
            except Cancelled:
                pass
            except Exception as error:
                tab.is_paused, tab.message = True, explain(error)
        return bool(due)
