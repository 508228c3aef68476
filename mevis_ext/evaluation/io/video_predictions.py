"""Reading one video's saved masks, and noting what is wrong with them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from mevis_ext.common.checks import expect, parse_json
from mevis_ext.common.errors import InputError
from mevis_ext.common.text import decode_text
from mevis_ext.data.datasets.annotation_files import tidy_text
from mevis_ext.data.datasets.mask_images import decode_binary, decode_labels
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation.io.file_tree import Parts
from mevis_ext.evaluation.io.predictions import LABEL_MAP_FOLDERS, Predictions
from mevis_ext.evaluation.protocols.frames import Confidences
from mevis_ext.evaluation.protocols.scoring import FramePredictions
from mevis_ext.evaluation.protocols.truth import wide
from mevis_ext.structures.mask_json import FILE_NAME, VideoMasks

# Beside a video's folders of PNGs, which hold no scores.
CONFIDENCES = "confidences.json"
_LISTED_FRAMES = 3


class Faults:
    """What is wrong with one video's predictions, with a folder's like faults on one line."""

    def __init__(self) -> None:
        self._files: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self.has_unreadable = False

    def absent(self, place: str, cause: str, file: str = "") -> None:
        """Notes a mask that is missing or wrongly sized, which the user may count as 0."""
        self._files[place, cause][file] = None

    def unreadable(self, place: str, cause: str, file: str = "") -> None:
        self.absent(place, cause, file)
        self.has_unreadable = True

    def lines(self) -> list[str]:
        lines = []
        for (place, cause), files in self._files.items():
            first, *rest = files
            more = f" and {len(rest) - _LISTED_FRAMES} more" if len(rest) > _LISTED_FRAMES else ""
            also = f" The same goes for {', '.join(rest[:_LISTED_FRAMES])}{more}." if rest else ""
            lines.append(f"{place}{'/' if first else ''}{first}: {cause.rstrip('.')}.{also}")
        return lines


class VideoPredictions:
    """One video's part of them. A mask that cannot be used is None, and is noted in `faults`."""

    def __init__(
        self,
        source: Predictions,
        video: Video,
        size: tuple[int, int] | None,
        is_needed: Callable[[int, int], bool] = lambda sentence, frame: True,
    ) -> None:
        """
        Args:
            size: What the masks' height and width must be. None: those of the first.
            is_needed: Whether the PNG of a sentence and a frame, by their indices, must be there.
        """
        self._source, self._tree, self.video, self.size = source, source.tree, video, size
        self._is_needed = is_needed
        self._folder = (*source.root, *video.name.split("/"))
        self.are_label_maps = source.are_label_maps
        self.faults = Faults()

    def masks(self) -> Iterator[FramePredictions]:
        """From the PNGs if there are any, else from the JSON."""
        sentences = self.video.sentences
        present = {} if self._source.only_file else self._tree.listing(self._folder)
        self._check_texts()
        if any(sentence.id in present for sentence in sentences):
            return self._images([(*self._folder, each.id) for each in sentences], decode_binary)
        if self._json is not None:
            return self._json_masks(self._json)
        if not self.faults.has_unreadable:
            self.faults.absent(str(self._source.path), f"video {self.video.name!r} is missing")
        return iter([[None] * len(sentences)] * len(self.video.frame_names))

    def label_maps(self) -> Iterator[FramePredictions]:
        """For each frame, uint8 [H, W] from each of `LABEL_MAP_FOLDERS`."""
        folders = [(*self._source.root, name, self.video.name) for name in LABEL_MAP_FOLDERS]
        return self._images(folders, decode_labels)

    def confidences(self) -> dict[str, float]:
        """By sentence id, the score of its best object. Only the JSON has them."""
        return {
            sentence.id: max((each.score for each in sentence.objects), default=0.0)
            for sentence in (self._json.sentences if self._json else ())
        }

    def frame_confidences(self) -> Confidences:
        """Those in the video's confidences.json if it has one, else as `confidences`."""
        if self._source.only_file or CONFIDENCES not in self._tree.listing(self._folder):
            return self.confidences()
        file = (*self._folder, CONFIDENCES)
        try:
            given = expect(parse_json(decode_text(self._tree.read(file)), "it"), dict, "it")
            for key, entry in given.items():
                for value in entry.values() if isinstance(entry, dict) else [entry]:
                    expect(value, float, f"a confidence of sentence {key}")
        except InputError as error:
            self.faults.unreadable(self._tree.name_of(file), str(error))
            return {}
        return given

    def _images(
        self, folders: Sequence[Parts], decode: Callable[[bytes], np.ndarray]
    ) -> Iterator[FramePredictions]:
        listings = [
            {name[:-4]: name for name in sorted(self._tree.listing(folder)) if _is_png(name)}
            for folder in folders
        ]
        for index, frame in enumerate(self.video.frame_names):
            decode_once = cache(decode)  # Sentences that chose the same objects share a mask.
            yield [
                self._image(folder, files, frame, decode_once)
                if self._is_needed(row, index)
                else None
                for row, (folder, files) in enumerate(zip(folders, listings, strict=True))
            ]

    def _image(
        self, folder: Parts, files: dict[str, str], frame: str, decode: Callable[..., np.ndarray]
    ) -> np.ndarray | None:
        place = self._tree.name_of(folder)
        if frame not in files:
            self.faults.absent(place, "it is missing", f"{frame}.png" if files else "")
            return None
        try:
            image = decode(self._tree.read((*folder, files[frame])))
        except InputError as error:
            self.faults.unreadable(place, str(error), files[frame])
            return None
        return image if self._fits(image.shape, place, files[frame]) else None

    def _fits(self, size: tuple[int, ...], place: str, file: str = "") -> bool:
        self.size = self.size or (size[0], size[1])
        if size != self.size:
            self.faults.absent(place, f"it is {wide(size)}, not {wide(self.size)}", file)
        return size == self.size

    @cached_property
    def _json(self) -> VideoMasks | None:
        if (only := self._source.only_file) is not None:
            return only if only.name == self.video.name else None
        if FILE_NAME not in self._tree.listing(self._folder):
            return None
        try:
            return self._source.read_json((*self._folder, FILE_NAME))
        except InputError as error:
            self.faults.unreadable(f"video {self.video.name!r}", str(error))
            return None

    def _json_masks(self, stored: VideoMasks) -> Iterator[FramePredictions]:
        place = self._json_place
        fits = self._fits(stored.size, place)
        by_id = {sentence.id: sentence for sentence in stored.sentences}
        entries = [by_id.get(each.id) for each in self.video.sentences]
        for sentence in self.video.sentences:
            if sentence.id not in by_id:
                self.faults.absent(place, f"it lacks sentence {sentence.id}")
        indices = {name: index for index, name in enumerate(stored.frame_names)}
        if lacking := [frame for frame in self.video.frame_names if frame not in indices]:
            self.faults.absent(place, f"it lacks {len(lacking)} frames, from {lacking[0]} on")
        for frame in self.video.frame_names:
            yield [
                stored.mask(entry, indices[frame]) if fits and entry and frame in indices else None
                for entry in entries
            ]

    @property
    def _json_place(self) -> str:
        in_folder = self._tree.name_of((*self._folder, FILE_NAME))
        return str(self._source.path) if self._source.only_file else in_folder

    def _check_texts(self) -> None:
        """A reworded sentence is the user's choice. Another sentence's words are a mix-up."""
        texts = {sentence.id: sentence.text for sentence in self.video.sentences}
        for entry in self._json.sentences if self._json else ():
            text, expected = tidy_text(entry.text), texts.get(entry.id)
            if expected not in (None, text) and text in texts.values():
                cause = f"sentence {entry.id} is {text!r}, but the data set's is {expected!r}"
                self.faults.unreadable(self._json_place, cause)


def _is_png(name: str) -> bool:
    return name.lower().endswith(".png")
