"""Ref-DAVIS17: DAVIS 2017 with four sentences for each object, one from each of four files."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.common.tables import read_lines
from mevis_ext.data.datasets.annotation_files import (
    Problems,
    as_number,
    as_sentence,
    benchmark_folder,
    describe_layout,
    first_existing,
    safe_name,
)
from mevis_ext.data.datasets.frame_files import frame_paths, images_in, in_natural_order
from mevis_ext.data.datasets.mask_images import PaletteMasks, as_label
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject

# In the order of ReferFormer's conversion, whose sentence ids most published predictions use.
ANNOTATIONS = ("annot1", "annot1_full_video", "annot2", "annot2_full_video")
_MISSPELLED = {"clasic-car": "classic-car", "dog-scale": "dogs-scale", "motor-bike": "motorbike"}
_LINE = re.compile(r"(\S+)\s+(\S+)\s+(.+)")
_QUOTES = '"\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}'
_FPS = 24.0

# Sentences by video and object.
_Sentences = dict[str, dict[int, str]]


def load_ref_davis(split: str) -> list[Video]:
    folder = benchmark_folder("ref-davis", "ref_davis", "ref-davis17", "davis17", "davis")
    davis = folder if (folder / "ImageSets").is_dir() else folder / "DAVIS"
    layout = describe_layout(
        folder,
        f"DAVIS/ImageSets/2017/{split}.txt",
        "DAVIS/JPEGImages/480p/<video>/<frame>.jpg",
        "DAVIS/Annotations/480p/<video>/<frame>.png",
        "davis_text_annotations/Davis17_annot{1,2}{,_full_video}.txt",
    )
    split_file = first_existing([davis / "ImageSets" / "2017" / f"{split}.txt"], layout)
    # ReferFormer's instructions lead to DAVIS's unsupervised download, which has only the second.
    masks = first_existing(
        [davis / name / "480p" for name in ("Annotations", "Annotations_unsupervised")], layout
    )
    scored = first_existing([davis / "Annotations_unsupervised" / "480p", masks], layout)
    problems = Problems()
    texts = {}
    for annotation in ANNOTATIONS:
        name = f"davis_text_annotations/Davis17_{annotation}.txt"
        path = first_existing([folder / name, davis / name], layout)
        texts[path] = _read_sentences(path, problems)
    videos = []
    for name in dict.fromkeys(line for _, line in read_lines(split_file)):
        with problems.at(f"{split_file}: video {name!r:.80}"):
            images = davis / "JPEGImages" / "480p" / safe_name(name, "its name")
            video = _video(images, masks / name, _sentences_of(name, texts))
            maps = frame_paths(scored / name, video.frame_names, [".png"])
            videos.append(replace(video, label_maps=maps))
    return problems.unless_any(videos)


def _read_sentences(path: Path, problems: Problems) -> _Sentences:
    sentences: _Sentences = defaultdict(dict)
    for number, line in read_lines(path):
        with problems.at(f"{path}, line {number}"):
            if not (match := _LINE.fullmatch(line)):
                raise InputError(f'it must be: video object "sentence", but is {line!r:.80}')
            video, label = match[1], as_label(as_number(match[2], "the object"))
            of_video = sentences[_MISSPELLED.get(video, video)]
            if label in of_video:
                raise InputError(f"object {label} of {video!r:.80} has a sentence already")
            of_video[label] = as_sentence(match[3].strip(_QUOTES))
    return sentences


def _sentences_of(video: str, texts: dict[Path, _Sentences]) -> list[Sentence]:
    labels = sorted({label for sentences in texts.values() for label in sentences[video]})
    if not labels:
        raise InputError("no file in davis_text_annotations has a sentence for it")
    found: list[Sentence] = []
    for label in labels:
        for annotation, (path, sentences) in zip(ANNOTATIONS, texts.items(), strict=True):
            if label not in sentences[video]:
                raise InputError(f"{path} has no sentence for its object {label}")
            found.append(Sentence(str(len(found)), sentences[video][label], (label,), annotation))
    return found


def _video(images: Path, masks: Path, sentences: list[Sentence]) -> Video:
    # No file lists the frames. Taking both folders' lets a gap in either show as an error.
    frames = in_natural_order(list(images_in(images) | images_in(masks, [".png"])))
    if not frames:
        raise InputError(f"it has no frames in {images}")
    mask_files = frame_paths(masks, frames, [".png"])
    labels = sorted({label for sentence in sentences for label in sentence.object_ids or ()})
    return Video(
        name=images.name,
        frame_names=frames,
        file_names=frame_paths(images, frames),
        objects=tuple(VideoObject(label, PaletteMasks(mask_files, label)) for label in labels),
        sentences=tuple(sentences),
        fps=_FPS / _frame_step(frames),
    )


def _frame_step(frames: list[str]) -> int:
    """1 in the release. A copy thinned to every fifth frame has a fifth of the rate."""
    if len(frames) < 2 or not (frames[0].isdecimal() and frames[1].isdecimal()):
        return 1
    return max(1, int(frames[1]) - int(frames[0]))
