"""From a video's cached tracks and one of its sentences to a selector's training example."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mevis_ext.common.cache import mark_used
from mevis_ext.data.loaders import Record
from mevis_ext.data.scene import choose_sentences
from mevis_ext.engine.data.track_augmentation import cropped, jittered, mirrored
from mevis_ext.language.mirror import mirror_sentence
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.modeling.stages import Supervision
from mevis_ext.structures import Clip, Tracks


@dataclass(frozen=True)
class TrackedVideo:
    """
    Attributes:
        owners: For each track, the id of the object that it follows, if any.
        sentences: The video's, with the mapper's tokens. They are the columns of a field `priors`.
        tables: Its examples for a ranker that learns.
    """

    path: Path
    owners: list[int | None]
    clip: Clip
    sentences: list[str]
    tables: list[Tables]


@dataclass(frozen=True)
class TrackMapper:
    sentences_per_clip: int
    augments: bool = False

    def __call__(self, record: Record) -> Record:
        video, tracked = record["video"], record["tracked"]
        chosen = choose_sentences(
            record,
            record["object_ids"],
            visible={owner for owner in tracked.owners if owner is not None},
            flips=(False, False),
            limit=self.sentences_per_clip,
        )
        tracks, clip = Tracks.load(tracked.path, with_masks=False), tracked.clip
        mark_used(tracked.path)  # A run of days must not lose its tracks to the cache's limit.
        columns = [tracked.sentences.index(text) for text, _ in chosen]
        sentences: list[Any] = [tracked.sentences[each] for each in columns]
        if self.augments:
            if np.random.rand() < 0.5 and mirror_sentence(chosen[0][0]) is not None:
                tracks, clip = mirrored(tracks, clip)
                sentences = [x if (m := mirror_sentence(str(x))) == x else m for x in sentences]
            tracks, clip = cropped(jittered(tracks), clip)
        rows = [row for row, each in enumerate(sentences) if each is not None]
        targets = [[owner in ids for owner in tracked.owners] for _, ids in chosen]
        supervision = Supervision(
            tracks,
            [sentences[row] for row in rows],
            torch.tensor(targets, dtype=torch.bool)[rows],
            clip,
            tracks.priors.T[columns][rows] if tracks.has("priors") else None,
        )
        return {"video_name": video.name, "supervision": supervision}
