"""An editor's work as a result."""

from collections.abc import Iterator, Sequence

import torch

from mevis_ext.inference.editing.editor import Editor
from mevis_ext.inference.editing.work import Work
from mevis_ext.inference.results import Segmentation
from mevis_ext.modeling import Selection, VideoPrediction
from mevis_ext.modeling.meta_arch import joined
from mevis_ext.modeling.renderers.in_view import Drawn, InViewRenderer
from mevis_ext.structures import Clip, Timeline, Tracks, rle
from mevis_ext.structures.results import VideoMasks


def masks_of(editor: Editor, work: Work) -> VideoMasks:
    """What `masks.json` would hold."""
    source, answers = editor.source, work.finished_answers(editor.source, with_masks=True)
    frames = source.size, source.frame_names, source.times
    return VideoMasks(source.name, *frames, answers, source.origin, source.digest)


def segmentation_of(editor: Editor, work: Work) -> Segmentation:
    """What `save_outputs` takes. Frames that are not yet drawn are drawn as they are read."""
    clip, answers = editor.marker.clip, work.finished_answers(editor.source, with_masks=False)
    scene = editor.marker.scene or _no_tracks(clip)
    tracks = joined(scene, _absent(scene, list(work.objects)))
    rows = {id: row for row, id in enumerate(tracks.ids.tolist())}
    selections = []
    for answer in answers:
        chosen, scores = [rows[each.id] for each in answer.objects], torch.zeros(len(tracks))
        scores[chosen] = 1
        selections.append(Selection(scores, tuple(chosen)))
    prediction = VideoPrediction(clip, tracks, selections, _WorkRenderer(work))
    texts = [each.text for each in answers]
    found = Segmentation(
        editor.source, texts, prediction, lambda x: editor.checker(work.objects[x])
    )
    found.answers = answers
    return found


class _WorkRenderer(InViewRenderer):
    """Gives the edited objects' masks for the tracks with their ids."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self._objects = work.objects

    def draw(
        self, clip: Clip, tracks: Tracks, scene: Tracks, only: Sequence[int] = ()
    ) -> Iterator[Drawn]:
        own = [self._objects[id].masks for id in tracks.ids.tolist()]
        for frame in range(len(clip)):
            drawn = {row: rle.decode(mask) for row, x in enumerate(own) if (mask := x[frame])}
            yield Drawn(drawn, (row for row in drawn if frame in own[row].unsure))


def _no_tracks(clip: Clip) -> Tracks:
    return Tracks(
        image_size=clip.size,
        times=torch.tensor(clip.times),
        camera=torch.eye(2, 3).repeat(len(clip), 1, 1),
        ids=torch.arange(0),
        boxes=torch.zeros(0, len(clip), 4),
        presence=torch.zeros(0, len(clip)),
        embeddings=torch.zeros(0, len(clip), 0),
    )


def _absent(scene: Tracks, ids: Sequence[int]) -> Tracks:
    """Tracks of the same frames that are nowhere present."""
    none = scene[:0]
    boxes, presence, embeddings = (
        Timeline.of(none.times, each).zeros(len(ids))
        for each in (none.boxes, none.presence, none.embeddings)
    )
    own = none.ids.new_tensor(ids)
    return Tracks(none.image_size, none.times, none.camera, own, boxes, presence, embeddings)
