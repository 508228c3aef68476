"""An annotated video, whichever benchmark it comes from, and the mapper's records of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from detectron2.structures import BoxMode

from mevis_ext.common.errors import InputError
from mevis_ext.data.lazy import LazySequence
from mevis_ext.structures.rle import Segmentation

# MeViS and Ref-YouTube-VOS state no frame rate. They list about this many frames a second.
DEFAULT_FPS = 6.0


@dataclass(frozen=True)
class VideoObject:
    """
    Attributes:
        masks: One per frame, None where the object is absent. It may read files when indexed.
    """

    id: int
    masks: Sequence[Segmentation | None]
    category_id: int = 0


@dataclass(frozen=True)
class Sentence:
    """
    Attributes:
        id: Its id within the video, and so its folder among the predictions.
        text: Lower case, with single spaces.
        object_ids: The objects it names, perhaps none. None where the truth is not public.
        group: What its benchmark breaks scores down by, if anything.
    """

    id: str
    text: str
    object_ids: tuple[int, ...] | None
    group: str = ""


@dataclass(frozen=True)
class Video:
    """Held once, and shared by the records of all its sentences.

    Attributes:
        frame_names: The frames' names, without an extension, as predictions are named.
        file_names: Their paths.
        is_still: One photograph, which the mapper turns into a clip by moving its view.
        foreground_areas: For ReVOS, the pixels of all objects in each frame.
        label_maps: For DAVIS, the files that its published protocol scores against.
        annotated_frames: The frames that have masks, if not all do. Of the others nothing is
            known: an object without a mask there is not absent.
        scored_frames: The frames that its benchmark lists for scoring, if it lists any.
    """

    name: str
    frame_names: Sequence[str]
    file_names: Sequence[str]
    objects: tuple[VideoObject, ...]
    sentences: tuple[Sentence, ...]
    fps: float = DEFAULT_FPS
    is_still: bool = False
    foreground_areas: Sequence[int] | None = None
    label_maps: Sequence[str] = ()
    annotated_frames: Sequence[int] | None = None
    scored_frames: Sequence[int] | None = None

    def targets(self, sentence: Sentence) -> list[VideoObject]:
        return [each for each in self.objects if each.id in (sentence.object_ids or ())]


@dataclass(frozen=True, slots=True)
class FrameAnnotations(LazySequence[list[dict[str, Any]]]):
    """A record's `annotations`: per frame, its visible targets. Made when asked for."""

    targets: Sequence[VideoObject]
    length: int

    def __len__(self) -> int:
        return self.length

    def _item(self, frame: int) -> list[dict[str, Any]]:
        return [
            {
                "id": target.id,
                "segmentation": mask,
                "category_id": target.category_id,
                "bbox": [0, 0, 0, 0],
                "bbox_mode": BoxMode.XYXY_ABS,
            }
            for target in self.targets
            if (mask := target.masks[frame]) is not None
        ]


def to_records(videos: Iterable[Video]) -> list[dict[str, Any]]:
    """One record for each sentence, as `DatasetCatalog` gives them to the mapper."""
    pairs = ((video, sentence) for video in videos for sentence in video.sentences)
    return [
        {
            "file_names": video.file_names,
            "length": len(video.file_names),
            "annotations": []
            if sentence.object_ids is None
            else FrameAnnotations(video.targets(sentence), len(video.file_names)),
            "sentence": sentence.text,
            "exp_id": sentence.id,
            "video_name": video.name,
            "refer_id": index,
            "video": video,
        }
        for index, (video, sentence) in enumerate(pairs)
    ]


def video_of(record: dict[str, Any]) -> Video:
    """A record's video. A plain record stands for a video with its own objects and sentence."""
    if isinstance(record.get("video"), Video):
        return record["video"]
    file_names = record["file_names"]
    objects = annotated_objects(record)
    object_ids = tuple(each.id for each in objects) if record.get("annotations") else None
    return Video(
        name=str(record.get("video_name", "")),
        frame_names=[PurePath(name).stem for name in file_names],
        file_names=file_names,
        objects=tuple(objects),
        sentences=(Sentence(str(record.get("exp_id", 0)), record["sentence"], object_ids),),
    )


def annotated_objects(record: dict[str, Any]) -> Sequence[VideoObject]:
    """The objects in a record's `annotations`, in order of id, without crowds."""
    annotations = record.get("annotations") or []
    if isinstance(annotations, FrameAnnotations):
        return sorted(annotations.targets, key=lambda each: each.id)
    masks: dict[int, list[Segmentation | None]] = {}
    categories: dict[int, int] = {}
    if annotations and len(annotations) != len(record["file_names"]):
        raise InputError(
            f"video {record.get('video_name')!r} has {len(record['file_names'])} frames, "
            f"but annotations for {len(annotations)}."
        )
    for frame, visible in enumerate(annotations):
        for annotation in visible:
            if not annotation.get("iscrowd"):
                object_id = int(annotation["id"])
                if object_id not in masks:
                    masks[object_id] = [None] * len(annotations)
                    categories[object_id] = annotation.get("category_id", 0)
                masks[object_id][frame] = annotation["segmentation"]
    return [VideoObject(each, masks[each], categories[each]) for each in sorted(masks)]


def videos_of(records: Iterable[dict[str, Any]]) -> list[Video]:
    """The videos behind a data set's records, each once, with all its sentences."""
    videos: dict[str, Video] = {}
    for record in records:
        video = video_of(record)
        known = videos.setdefault(video.name, video)
        if known is not video and "video" not in record:
            objects = {each.id: each for each in known.objects + video.objects}
            videos[video.name] = replace(
                known, objects=tuple(objects.values()), sentences=known.sentences + video.sentences
            )
    return list(videos.values())
