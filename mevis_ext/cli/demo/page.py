"""The demo's page, and the work behind its buttons."""

import shutil
import threading
import uuid
from collections import deque
from pathlib import Path
from typing import Any

import gradio as gr

from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import StageProgress
from mevis_ext.data.datasets.video import DEFAULT_FPS
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.output_folder import OVERLAY_NAME
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.inference.predictor import Predictor

# An upload is not handed out again, so its link is hidden.
CSS = "#video a { display: none }"
_RESULTS_KEPT = 10
_HOUR, _DAY = 3600, 86400


class _Stopped(Exception):
    pass


class Jobs:
    """Segments one upload at a time, each into a new folder under `folder`."""

    def __init__(self, predictor: Predictor, folder: Path) -> None:
        self.folder = folder
        self._predictor = predictor
        self._results: deque[Path] = deque()
        self._stop = threading.Event()

    def stop(self) -> None:
        self._stop.set()

    def run(
        self, upload: str | None, sentence: str, fps: float | None, progress: StageProgress
    ) -> tuple[str | None, str, str | None]:
        """Returns: The overlay's path, what to tell the user, and the path of a zip of it all."""
        if not upload:
            return None, "Drop in a video first.", None
        self._stop.clear()

        def advance(stage: str, done: int, total: int) -> None:
            if self._stop.is_set():
                raise _Stopped
            progress(stage, done, total)

        job = self._new_folder()
        try:
            segmentation = self._predictor.segment(open_video(upload, fps), sentence or "", advance)
            folder = save_outputs(segmentation, job / "output", advance)
            archive = shutil.make_archive(str(job / "masks"), "zip", folder.parent)
            # The video's name stays out of the addresses.
            overlay = (folder / OVERLAY_NAME).rename(job / OVERLAY_NAME)
        except (InputError, OSError) as error:
            return None, f"Error: {error}".replace(upload, Path(upload).name), None
        except _Stopped:
            return None, "Stopped.", None
        finally:
            shutil.rmtree(job / "output", ignore_errors=True)
        answer = segmentation.answers[0]
        return str(overlay), f'"{answer.sentence}"\n{answer}', archive

    def _new_folder(self) -> Path:
        if len(self._results) == _RESULTS_KEPT:
            shutil.rmtree(self._results.popleft(), ignore_errors=True)
        self._results.append(self.folder / uuid.uuid4().hex)
        return self._results[-1]


def build_page(jobs: Jobs, max_upload_mb: int) -> gr.Blocks:
    """Whatever comes from the user is shown in a text box: Gradio's pop-ups take HTML."""

    def segment(
        upload: str | None,
        sentence: str,
        fps: float | None,
        bar: gr.Progress = gr.Progress(),  # noqa: B008  Gradio looks for this default.
    ) -> tuple[str | None, str, Any]:
        def progress(stage: str, done: int, total: int) -> None:
            bar((done, total), desc=stage, unit="frames")

        overlay, text, archive = jobs.run(upload, sentence, fps, progress)
        return overlay, text, gr.update(value=archive, interactive=archive is not None)

    title = "Segment a video from a sentence"
    with gr.Blocks(title=title, analytics_enabled=False, delete_cache=(_HOUR, _DAY)) as page:
        gr.Markdown(f"# {title}\nThe video stays on this machine. A second sentence is faster.")
        with gr.Row():
            with gr.Column(scale=2):
                upload = gr.File(label=f"Video or image, up to {max_upload_mb} MB", elem_id="video")
                sentence = gr.Textbox(
                    label="Sentence",
                    placeholder="the car turning left",
                    max_lines=1,
                    max_length=500,
                )
                fps = gr.Number(
                    DEFAULT_FPS, label="Frames a second", info="Fewer is faster. Empty takes all."
                )
                with gr.Row():
                    start, stop = gr.Button("Segment", variant="primary"), gr.Button("Stop")
            with gr.Column(scale=3):
                overlay = gr.Video(
                    label="Overlay", interactive=False, autoplay=True, loop=True, height=420
                )
                reasons = gr.Textbox(label="Reasons", interactive=False, lines=4, autoscroll=False)
                download = gr.DownloadButton("Download the masks", interactive=False)
        gr.on(
            [start.click, sentence.submit],
            segment,
            [upload, sentence, fps],
            [overlay, reasons, download],
            show_progress_on=overlay,
            concurrency_limit=1,
        )
        stop.click(jobs.stop)
    return page
