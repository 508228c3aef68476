"""The Detectron2 evaluator."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detectron2.evaluation import DatasetEvaluator
from detectron2.utils import comm
from detectron2.utils.events import get_event_storage

from mevis_ext.common import stopping
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json
from mevis_ext.common.locking import FolderInUse
from mevis_ext.common.usage import total_usage, usage_line
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.video import Video, video_of
from mevis_ext.evaluation.diagnosis.video_result import (
    Choices,
    ScoredFrame,
    VideoResult,
    VideoScorer,
)
from mevis_ext.evaluation.io.inference_folder import VideoFiles
from mevis_ext.evaluation.io.run_folder import REPORT, RESULTS, SUBMISSION, RunFolder
from mevis_ext.evaluation.io.saved import write_submission
from mevis_ext.evaluation.parallel import core_count, map_on_threads
from mevis_ext.evaluation.protocols.frames import only_frames
from mevis_ext.evaluation.protocols.scoring import FramePredictions
from mevis_ext.evaluation.protocols.summary import CONFIDENCE
from mevis_ext.evaluation.protocols.truth import Truth, has_truth, wide
from mevis_ext.evaluation.results import Results, protocol_of, results_file
from mevis_ext.visualization.report import write_report

if TYPE_CHECKING:
    from mevis_ext.modeling.prediction import VideoPrediction

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 3  # Of what an interrupted run leaves.


class ReferringEvaluator(DatasetEvaluator):
    """Scores a model's masks as it draws them, and saves them in the benchmark's layout.

    `output_dir` gets `Annotations/<video>/<sentence id>/<frame>.png`, `results.json` and
    `report.html`. Where the truth is not public, it gets `submission.zip` in place of those two.
    A protocol that scores by frame gets only the scored frames drawn and saved.
    An earlier run's files stay there until `evaluate` has their successors.
    """

    def __init__(
        self,
        dataset_name: str,
        output_dir: str | Path,
        *,
        fingerprint: str = "",
        log_prefix: str = "",
        is_subset: bool = False,
    ) -> None:
        """
        Args:
            output_dir: Usually OUTPUT_DIR/inference/<data set>.
            fingerprint: A hash of the weights and the config. With one, `restore` continues an
                interrupted run that had the same.
            log_prefix: What comes before this set's scores in the training log.
            is_subset: It will get only some of the set's videos. Its results then say so, and
                it writes no submission.
        """
        self._is_subset = is_subset
        self._dataset, self._log_prefix = dataset_name, log_prefix
        self._protocol = protocol_of(dataset_name)
        self._folder, self._fingerprint = RunFolder(Path(output_dir)), fingerprint
        self._files: VideoFiles | None = None
        parent = Path(output_dir).absolute().parent
        self._training_log = parent.parent / "metrics.json" if parent.name == "inference" else None
        self._results: dict[str, VideoResult] = {}
        self._totals: dict[str, dict[str, float]] | None = None

    def reset(self) -> None:
        """Takes the output folder. Every process must call this before its first video.

        A folder that another evaluation holds is refused, but a training waits for it.
        """
        self._results, self._totals = {}, None
        masks = self._begin()
        if isinstance(masks, FolderInUse) and _training_step() is not None:
            logger.warning("waiting for another evaluation to finish in %s", self._folder.path)
            while isinstance(masks := self._begin(), FolderInUse):
                stopping.stop_if_requested()
                time.sleep(1)
        if isinstance(masks, Exception):
            raise masks
        self._files = VideoFiles(masks, self._folder.work, self._fingerprint)

    def restore(self, video: Video) -> bool:
        """Counts the video if an interrupted run finished it. If not, it must be processed."""
        result = self._own_files().restore(video)
        if result is not None:
            self._results[video.name] = result
        return result is not None

    def process(
        self, inputs: Sequence[dict[str, Any]], outputs: Sequence["VideoPrediction"]
    ) -> None:
        """Args: inputs: One for each whole video. Its output answers all its sentences."""
        files = self._own_files()
        for record, prediction in zip(inputs, outputs, strict=True):
            video = video_of(record)
            files.start_video(video)
            result = self._process_video(video, prediction, files)
            answers = zip(video.sentences, prediction.selections, strict=True)
            usage = {sentence.id: dict(each.usage) for sentence, each in answers if each.usage}
            self._results[video.name] = replace(result, usage=usage)
            if not prediction.usage.get("fallbacks"):  # Else a resumed run asks again.
                files.finish_video(video, self._results[video.name])

    def evaluate(self) -> dict[str, dict[str, float]]:
        """Replaces an earlier run's files, and frees the folder.

        Returns:
            The totals in percent on the main process, and nothing on the others.
        """
        gathered = comm.gather(self._results)
        by_name = {name: result for part in gathered for name, result in part.items()}
        videos = [by_name[name] for name in sorted(by_name)]
        if videos and self._totals is None:
            totals = self._conclude(videos, self._own_files().masks)
            self._folder.publish()
            self._totals = totals
        self.close()
        return self._totals or {}

    def close(self) -> None:
        """Frees the folder without a result. What is finished so far can be continued."""
        self._folder.release()

    def _begin(self) -> Path | Exception:
        """The main process's folder for the masks, or its refusal, on every process."""
        outcome: Path | Exception | None = None
        try:
            if comm.is_main_process():
                stamp = f"{_FORMAT_VERSION} {self._protocol.name} {self._fingerprint}".encode()
                outcome = self._folder.begin(stamp if self._fingerprint else None)
        except (InputError, OSError) as error:
            outcome = error
        return comm.all_gather(outcome)[0]

    def _own_files(self) -> VideoFiles:
        if self._files is None or (comm.is_main_process() and not self._folder.is_held):
            raise InputError(
                f"this evaluator does not hold {self._folder.path}: it has not begun or has "
                "ended, or another has begun there. Call reset() first."
            )
        return self._files

    def _process_video(
        self, video: Video, prediction: "VideoPrediction", files: VideoFiles
    ) -> VideoResult:
        self._check_finite(video, prediction)
        frames = self._protocol.frames_of(video)
        truth, places = Truth(only_frames(video, frames)), {t: i for i, t in enumerate(frames)}
        if truth.size != (size := tuple(prediction.clip.size)):
            raise InputError(
                f"{self._dataset}: video {video.name!r} has frames of {wide(size)}, "
                f"but masks of {wide(truth.size)}."
            )
        scorer = VideoScorer(truth, True, self._protocol) if has_truth(video) else None

        def save_and_score(numbered: tuple[int, FramePredictions]) -> ScoredFrame | None:
            frame, masks = numbered
            files.write_frame(video, frame, masks)
            return scorer.score(places[frame], masks) if scorer and frame in places else None

        every = range(len(video.frame_names))
        only = frames if self._protocol.by_frame and len(frames) < len(every) else ()
        masks = (frame.sentences for frame in prediction.frames(only))
        numbered = zip(only or every, masks, strict=True)
        confidences = {  # The score of the best track that a sentence chose.
            sentence.id: max(each.scores[list(each.chosen)].tolist(), default=0.0)
            for sentence, each in zip(video.sentences, prediction.selections, strict=True)
        }
        if self._protocol.by_frame:
            files.write_confidences(video, confidences)
        workers = max(1, core_count() // comm.get_local_size())
        scored = [each for each in map_on_threads(save_and_score, numbered, workers) if each]
        if scorer is None:
            return VideoResult([], None)
        chosen = [selection.chosen for selection in prediction.selections]
        reasons = [selection.reasons for selection in prediction.selections]
        choices = Choices(prediction.tracks, chosen, reasons, frames)
        return scorer.finish(scored, choices, confidences)

    def _check_finite(self, video: Video, prediction: "VideoPrediction") -> None:
        """NaN passes no threshold, so it would score as a model that finds nothing."""
        scores = (each.scores.isfinite().all() for each in prediction.selections)
        if not all([*map(prediction.tracks.is_finite, ("presence", "boxes")), *scores]):
            raise InputError(
                f"{self._dataset}: the model's outputs for video {video.name!r} are NaN or "
                "infinite, so it cannot be evaluated. Its training may have diverged, or it may "
                "overflow in half precision."
            )

    def _conclude(self, videos: list[VideoResult], masks: Path) -> dict[str, dict[str, float]]:
        folder, dataset = self._folder.work, self._dataset
        scores = [score for video in videos for score in video.scores]
        costs, fallbacks = [each for video in videos for each in video.usage.values()], ""
        if usage := total_usage(costs):
            logger.info("%s: %s", dataset, usage_line(usage))
        if "fallbacks" in usage:
            fallbacks = f"{usage['fallbacks']:,} of {len(costs):,} answers fell back"
        if usage.get("fallbacks"):
            logger.warning("%s: %s. The same command asks again for those.", dataset, fallbacks)
        if not scores:
            if not self._is_subset:
                write_submission(
                    masks, dataset, load_videos(dataset), folder / SUBMISSION, comment=fallbacks
                )
            return {}
        if self._is_subset:
            dataset = f"{dataset} (a subset of {len(videos):,} videos)"
        if self._protocol.by_frame:
            logger.info("%s: %s", dataset, self._protocol.note)
        results = Results.of(scores, self._protocol)
        headline = self._protocol.headline
        if interval := results.total.intervals[headline]:
            bounds = " to ".join(f"{100 * each:.2f}" for each in interval)
            logger.info(
                "%s: the %s interval of %s is %s.", dataset, f"{CONFIDENCE:.0%}", headline, bounds
            )
        content = results_file(dataset, self._protocol, results, scores)
        own = (video.usage.get(score.id) for video in videos for score in video.scores)
        for entry, cost in zip(content["sentences"], own, strict=True):
            entry |= {"usage": cost} if cost else {}
        write_json(folder / RESULTS, content | ({"usage": usage} if usage else {}), indent=1)
        reviews = [video.review for video in videos if video.review]
        totals = {key: 100 * each for key, each in results.total.values.items() if each is not None}
        note, log, latest = self._protocol.note, self._training_log, self._log_line(totals)
        write_report(folder / REPORT, dataset, note, results.table(), reviews, log, latest)
        return {"referring": totals}

    def _log_line(self, totals: dict[str, float]) -> dict[str, float] | None:
        """What a trainer will write to its log once this evaluation has returned."""
        if (step := _training_step()) is None:
            return None
        return {"iteration": step} | {
            f"{self._log_prefix}referring/{k}": v for k, v in totals.items()
        }


def _training_step() -> int | None:
    try:
        return get_event_storage().iter
    except AssertionError:  # There is no trainer.
        return None
