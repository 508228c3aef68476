"""The training and test loaders."""

import inspect
import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from detectron2.config import CfgNode
from detectron2.data import MapDataset
from detectron2.data.build import trivial_batch_collator
from detectron2.utils import comm
from torch.utils.data import ConcatDataset, DataLoader, Dataset, Sampler

from mevis_ext.common.errors import FrameError, InputError, TrainingError
from mevis_ext.common.options import registered
from mevis_ext.data.datasets.catalog import always_has_target, load_records, load_videos
from mevis_ext.data.datasets.video import Video, to_records
from mevis_ext.data.mapper import DATASET_MAPPER_REGISTRY, MeViSDatasetMapper, with_tokens
from mevis_ext.data.workers import ErrorsAsValues, worker_options

logger = logging.getLogger(__name__)

Record = dict[str, Any]

_MAX_SKIPPED_IN_A_ROW = 500


def batch_size_per_pass(cfg: CfgNode) -> int:
    """The samples that one process puts through the model at once."""
    total, passes = cfg.SOLVER.IMS_PER_BATCH, cfg.SOLVER.ACCUMULATION_STEPS
    processes = comm.get_world_size()
    if total < 1 or passes < 1 or total % (passes * processes):
        raise InputError(
            f"SOLVER.IMS_PER_BATCH ({total}) must be a multiple of the processes ({processes}) "
            f"times SOLVER.ACCUMULATION_STEPS ({passes})."
        )
    return total // (passes * processes)


def build_mapper(cfg: CfgNode, is_train: bool) -> Callable[[Record], Record]:
    """The config's mapper. For testing, it decodes frames only when they are asked for."""
    key = "INPUT.DATASET_MAPPER_NAME"
    kind = registered(DATASET_MAPPER_REGISTRY, key, cfg.INPUT.DATASET_MAPPER_NAME)
    takes_lazy = not is_train and "lazy_images" in inspect.signature(kind.__init__).parameters
    return kind(cfg, is_train=is_train, **({"lazy_images": True} if takes_lazy else {}))


def training_records(name: str) -> list[Record]:
    records = load_records(name)
    if not any(record.get("annotations") for record in records):
        raise InputError(f"data set {name!r} has no masks to train on.")
    return records


def build_train_loader(
    cfg: CfgNode, mapper: Callable[[Record], Any] | None = None
) -> "TrainLoader":
    """Endless batches of mapped records from DATASETS.TRAIN, mixed by their ratios."""

    def load(name: str) -> Dataset:
        # No `DatasetFromList`: it would copy the masks that the records share.
        return MapDataset(training_records(name), mapper or build_mapper(cfg, is_train=True))

    return mixed_batches(cfg, load)


def mixed_batches(cfg: CfgNode, load: Callable[[str], Any]) -> "TrainLoader":
    """Args: load: Gives the samples of one of DATASETS.TRAIN, as a map-style data set."""
    names, ratios = cfg.DATASETS.TRAIN, cfg.DATASETS.TRAIN_RATIOS
    if not names:
        raise InputError("DATASETS.TRAIN is empty. To evaluate without training, add --eval-only.")
    if ratios and (len(ratios) != len(names) or min(ratios) < 0 or not sum(ratios)):
        raise InputError(
            f"DATASETS.TRAIN_RATIOS is {ratios}; it needs a number of 0 or more for each of the "
            f"{len(names)} sets in DATASETS.TRAIN, not all of them 0."
        )
    batch_size = batch_size_per_pass(cfg)
    datasets = [load(name) for name in names]
    sizes = [len(samples) for samples in datasets]
    workers = cfg.DATALOADER.NUM_WORKERS
    clips = DataLoader(
        ErrorsAsValues(ConcatDataset(datasets)),
        sampler=MixingSampler(sizes, ratios or sizes),
        batch_size=None,
        collate_fn=trivial_batch_collator,
        **worker_options(workers, prefetch=max(2, 2 * batch_size // max(workers, 1))),
    )
    return TrainLoader(clips, batch_size, cfg.DATALOADER.MAX_SKIPPED_CLIPS)


class TrainLoader:
    """Fills each batch, skipping clips with an unreadable frame, so no process runs short."""

    def __init__(self, clips: DataLoader, batch_size: int, max_skipped: int) -> None:
        self.clips, self.batch_size, self.max_skipped = clips, batch_size, max_skipped

    def __iter__(self) -> Iterator[list[Any]]:
        readable = self._readable()
        while True:
            yield list(islice(readable, self.batch_size))

    def _readable(self) -> Iterator[Any]:
        skipped, in_a_row = SkippedFrames(self.max_skipped), 0
        for clip in self.clips:
            if isinstance(clip, FrameError):
                skipped.add(clip, "skipping a clip")
                if (in_a_row := in_a_row + 1) > _MAX_SKIPPED_IN_A_ROW:
                    raise TrainingError(f"{clip} No clip can be read. {SkippedFrames.ADVICE}")
            elif isinstance(clip, InputError):
                raise clip
            else:
                in_a_row = 0
                yield clip


class SkippedFrames:
    """Reports and counts each unreadable frame once, however often a long run meets it."""

    ADVICE = "`mevis check` lists all that is wrong with a data set."

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._faults: set[str] = set()

    def add(self, fault: FrameError, consequence: str) -> None:
        if str(fault) in self._faults:
            return
        self._faults.add(str(fault))
        if len(self._faults) > self.limit:
            raise TrainingError(
                f"{fault} More than DATALOADER.MAX_SKIPPED_CLIPS ({self.limit}) frames could not "
                f"be read. {self.ADVICE}"
            )
        logger.warning("%s: %s", consequence, fault)


class MixingSampler(Sampler[int]):
    """Endless indices into several sets laid end to end. Each set is used up before it repeats."""

    def __init__(self, sizes: Sequence[int], ratios: Sequence[float]) -> None:
        self.sizes = sizes
        self.shares = np.array(ratios) / sum(ratios)

    def __iter__(self) -> Iterator[int]:
        # All processes draw the same stream, and each takes its own part of it.
        stream = self._stream(np.random.default_rng(comm.shared_random_seed()))
        return islice(stream, comm.get_rank(), None, comm.get_world_size())

    def _stream(self, rng: np.random.Generator) -> Iterator[int]:
        starts = np.cumsum([0, *self.sizes])
        remaining: list[list[int]] = [[] for _ in self.sizes]
        while True:
            chosen = rng.choice(len(self.sizes), p=self.shares)
            if not remaining[chosen]:
                remaining[chosen] = (starts[chosen] + rng.permutation(self.sizes[chosen])).tolist()
            yield remaining[chosen].pop()


def build_test_loader(
    cfg: CfgNode, dataset_name: str, videos: Sequence[Video] | None = None
) -> "VideoLoader":
    """This process's share of a data set: each video once, with all its sentences.

    Args:
        videos: Those of the set to take. By default, all.
    """
    every = load_videos(dataset_name)
    # Dealt out longest first, so that the processes finish at about the same time.
    by_length = sorted(every if videos is None else videos, key=lambda x: -len(x.file_names))
    return VideoLoader(
        by_length[comm.get_rank() :: comm.get_world_size()],
        build_mapper(cfg, is_train=False),
        always_has_target(dataset_name, every),
    )


class VideoLoader:
    """Batches of one mapped video, with the further keys `sentences` and `has_target`."""

    def __init__(
        self, videos: Sequence[Video], mapper: Callable[[Record], Record], has_target: bool
    ) -> None:
        self.videos, self.mapper, self.has_target = videos, mapper, has_target
        # A user's mapper may give each sentence other tokens, so it must see them all.
        self._is_own = type(mapper) is not MeViSDatasetMapper

    def __len__(self) -> int:
        return len(self.videos)

    def __iter__(self) -> Iterator[list[Record]]:
        for video in self.videos:
            first, *others = to_records([video])
            mapped = self.mapper(first)
            sentences = [sentence.text for sentence in video.sentences]
            for index, each in enumerate(
                chain([mapped], map(self.mapper, others if self._is_own else ()))
            ):
                sentences[index] = with_tokens(sentences[index], each)
            yield [mapped | {"video": video, "sentences": sentences, "has_target": self.has_target}]
