"""The Detectron2 evaluator."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detectron2.evaluation import DatasetEvaluator
from detectron2.utils import comm
from detectron2.utils.events import get_event_storage

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json
from mevis_ext.common.usage import total_usage, usage_line
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.video import Video, video_of
from mevis_ext.evaluation.diagnosis.video_result import (
    Choices,
    ScoredFrame,
    VideoResult,
    VideoScorer,
)
from mevis_ext.evaluation.io.inference_folder import InferenceFolder
from mevis_ext.evaluation.io.saved import write_submission
from mevis_ext.evaluation.parallel import core_count, map_on_threads
from mevis_ext.evaluation.protocols.frames import only_frames
from mevis_ext.evaluation.protocols.scoring import FramePredictions
from mevis_ext.evaluation.protocols.truth import Truth, has_truth, wide
from mevis_ext.evaluation.results import Results, protocol_of, results_file
from mevis_ext.visualization.report import write_report

if TYPE_CHECKING:
    from mevis_ext.modeling.prediction import VideoPrediction

logger = logging.getLogger(__name__)


class ReferringEvaluator(DatasetEvaluator):
    """Scores a model's masks as it draws them, and saves them in the benchmark's layout.

    `output_dir` gets `Annotations/<video>/<sentence id>/<frame>.png`, `results.json` and
    `report.html`. Where the truth is not public, it gets `submission.zip` in place of those two.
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
        self._folder = InferenceFolder(Path(output_dir), fingerprint)
        parent = Path(output_dir).absolute().parent
        self._training_log = parent.parent / "metrics.json" if parent.name == "inference" else None
        self._results: dict[str, VideoResult] = {}

    def reset(self) -> None:
        """Every process must call this before its first video."""
        self._results = {}
        if comm.is_main_process():
            self._folder.begin()
        comm.synchronize()

    def restore(self, video: Video) -> bool:
        """Counts the video if an interrupted run finished it. If not, it must be processed."""
        result = self._folder.restore(video)
        if result is not None:
            self._results[video.name] = result
        return result is not None

    def process(
        self, inputs: Sequence[dict[str, Any]], outputs: Sequence["VideoPrediction"]
    ) -> None:
        """Args: inputs: One for each whole video. Its output answers all its sentences."""
        for record, prediction in zip(inputs, outputs, strict=True):
            video = video_of(record)
            self._folder.start_video(video)
            result = self._process_video(video, prediction)
            self._results[video.name] = replace(result, usage=prediction.usage)
            self._folder.finish_video(video, self._results[video.name])

    def evaluate(self) -> dict[str, dict[str, float]]:
        """Returns: The totals in percent on the main process, and nothing on the others."""
        gathered = comm.gather(self._results)
        if not comm.is_main_process():
            return {}
        by_name = {name: result for part in gathered for name, result in part.items()}
        totals = self._conclude([by_name[name] for name in sorted(by_name)]) if by_name else {}
        self._folder.end()
        return totals

    def _process_video(self, video: Video, prediction: "VideoPrediction") -> VideoResult:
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
            self._folder.write_frame(video, frame, masks)
            return scorer.score(places[frame], masks) if scorer and frame in places else None

        masks = (frame.sentences for frame in prediction.frames())
        numbered = zip(range(len(video.frame_names)), masks, strict=True)
        confidences = self._confidences(video, prediction)
        workers = max(1, core_count() // comm.get_local_size())
        scored = [each for each in map_on_threads(save_and_score, numbered, workers) if each]
        if scorer is None:
            return VideoResult([], None)
        chosen = [selection.chosen for selection in prediction.selections]
        reasons = [selection.reasons for selection in prediction.selections]
        choices = Choices(prediction.tracks, chosen, reasons, frames)
        return scorer.finish(scored, choices, confidences)

    def _confidences(self, video: Video, prediction: "VideoPrediction") -> dict[str, float]:
        """By sentence id, the score of the best track that it chose."""
        found = {}
        for sentence, selection in zip(video.sentences, prediction.selections, strict=True):
            if not selection.scores.isfinite().all():
                raise InputError(
                    f"{self._dataset}: the model's scores for video {video.name!r}, sentence "
                    f"{sentence.id} are NaN or infinite, so it cannot be evaluated. Its training "
                    "may have diverged, or it may overflow in half precision."
                )
            chosen = selection.scores[list(selection.chosen)]
            found[sentence.id] = max(chosen.tolist(), default=0.0)
        return found

    def _conclude(self, videos: list[VideoResult]) -> dict[str, dict[str, float]]:
        folder, dataset = self._folder, self._dataset
        scores = [score for video in videos for score in video.scores]
        if usage := total_usage(video.usage for video in videos):
            logger.info("%s: %s", dataset, usage_line(usage))
        if not scores:
            if not self._is_subset:
                write_submission(folder.masks, dataset, load_videos(dataset), folder.submission)
            return {}
        if self._is_subset:
            dataset = f"{dataset} (a subset of {len(videos):,} videos)"
        results = Results.of(scores, self._protocol)
        content = results_file(dataset, self._protocol, results, scores)
        write_json(folder.results, content | ({"usage": usage} if usage else {}), indent=1)
        reviews = [video.review for video in videos if video.review]
        totals = {key: 100 * each for key, each in results.total.values.items() if each is not None}
        note, log, latest = self._protocol.note, self._training_log, self._log_line(totals)
        write_report(folder.report, dataset, note, results.table(), reviews, log, latest)
        return {"referring": totals}

    def _log_line(self, totals: dict[str, float]) -> dict[str, float] | None:
        """What a trainer will write to its log once this evaluation has returned."""
        try:
            step = get_event_storage().iter
        except AssertionError:  # There is no trainer.
            return None
        return {"iteration": step} | {
            f"{self._log_prefix}referring/{k}": v for k, v in totals.items()
        }
