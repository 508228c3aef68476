"""What the page shows of a tab. Times are frames' indices, and places are pixels."""

import time
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import simplejpeg

from mevis_ext.cli.demo.commands import FrameView
from mevis_ext.cli.demo.files import kinds_for
from mevis_ext.cli.demo.tab import OpenVideo, Tab
from mevis_ext.cli.demo.wording import number_of, without_codes
from mevis_ext.data.color.srgb import from_primaries
from mevis_ext.inference.editing import Editor
from mevis_ext.inference.editing.layers import PENDING, PRESENT
from mevis_ext.inference.editing.work import Work
from mevis_ext.inference.exports.outlines import cropped
from mevis_ext.structures.picks import mark_to_json
from mevis_ext.structures.results import Answer
from mevis_ext.visualization.overlay import color_of

_PICTURE_SIDE = 1280  # Until it is zoomed.


def state(tab: Tab, frame: int) -> dict[str, Any]:
    # In this order, so that work that ends meanwhile is asked for again.
    serial, progress, video = time.monotonic_ns() // 1000, _progress(tab), tab.videos.present
    editor, source = video.editor, video.editor.source
    work, index_at = editor.work, source.index_at
    return {
        "serial": serial,
        "video": {
            "id": video.id,
            "name": video.path.name,
            "frames": len(source),
            "size": source.size,
            "pixelAspect": source.pixel_aspect,
            "fps": source.origin and source.origin.fps,
            "downloads": {kind: each.title for kind, each in kinds_for(source).items()},
        },
        "objects": _objects(editor, work),
        "selected": work.selected,
        "review": [
            {
                "first": index_at(each.start),
                "last": index_at(each.end),
                "time": each.start,
                "why": without_codes(each.why),
                "object": each.object,
            }
            for each in editor.review()
        ],
        "view": _view(video, work, FrameView(frame).index_in(source)),
        "canUndo": bool(editor.history.past or tab.videos.past or tab.search_to_undo),
        "canRedo": bool(editor.history.future or tab.videos.future),
        "progress": progress,
        "isPaused": tab.is_paused and bool(editor.unfinished()),
        "message": tab.message,
    }


def picture(editor: Editor, frame: int, is_whole: bool) -> bytes:
    pixels = editor.marker.clicked_clip.original(FrameView(frame).index_in(editor.source))
    if not is_whole and (scale := _PICTURE_SIDE / max(pixels.shape)) < 1:
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    shown = from_primaries(pixels, editor.source.colors.primaries)
    return simplejpeg.encode_jpeg(np.array(shown), 90)


def _progress(tab: Tab) -> tuple[str, int, int] | None:
    """The stage, with how many of its steps are done, and how many there are."""
    searches, downloads, unfinished = tab.searches, tab.downloads, tab.editor.unfinished()
    if searches:
        stage, done, total = searches[0].progress
        stage = f'"{sentence}": {stage}' if (sentence := searches[0].sentence) else stage
    elif unfinished and not tab.is_paused:
        stage, total = "Following", len(tab.editor.source)
        done = min(int((each.masks.states != PENDING).sum()) for each in unfinished)
    else:
        return downloads[0].progress if downloads else None
    return f"The download waits. {stage}" if downloads else stage, done, total


def _objects(editor: Editor, work: Work) -> list[dict[str, Any]]:
    names, answers = work.names(), {x.id: each for each in work.answers[::-1] for x in each.objects}
    return [
        {
            "id": id,
            "name": names[id],
            "number": number_of(id),
            "color": color_of(each.color),
            "isHidden": each.is_hidden,
            "sentence": answers[id].text if answers[id].reasons else "",
            "reasons": _reasons(answers[id]),
            "present": each.masks.spans(PRESENT),
            "pending": each.masks.spans(PENDING),
            "marked": sorted(set(map(editor.marker.frame_of, each.picks))),
        }
        for id, each in work.objects.items()
    ]


def _reasons(answer: Answer) -> list[str]:
    reasons, words = [without_codes(x, answer.text) for x in answer.reasons], answer.unused_words
    return [*reasons, f"Words not used: {', '.join(words)}"] if words else reasons


def _view(video: OpenVideo, work: Work, frame: int) -> dict[str, Any]:
    source, masks, candidates = video.editor.source, [], []
    for each in (each for each in work.objects.values() if not each.is_hidden):
        is_final = each.masks.is_drawn(frame)
        if mask := each.masks.so_far(frame):
            outline = _outline(mask["counts"], source.size)
            masks.append({"id": each.id, "isFinal": is_final, **outline})
    taken = {each.identity for each in work.objects.values()}
    for identity, track in video.candidates.items():
        own = work.objects.get(id := int(track.ids[0]))
        is_listed = identity in taken or (own and own.is_drawn_from(track, identity))
        if not is_listed and track.at("presence", 0, frame) > 0:
            box = track.at("boxes", 0, frame).clamp(0, 1).numpy() * (source.size[::-1] * 2)
            label = track.labels[0] if track.labels else "object"
            candidates.append(
                {"id": id, "name": label, "number": number_of(id), "box": box.tolist()}
            )
    picks = [x for id, each in work.objects.items() if id == work.selected for x in each.picks]
    ends_at = source.times[frame + 1] if frame + 1 < len(source) else source.end_time
    return {
        "frame": frame,
        "time": source.times[frame],
        "duration": ends_at - source.times[frame],
        "masks": masks,
        "candidates": candidates,
        "picks": [mark_to_json(x) for x in picks if video.editor.marker.frame_of(x) == frame],
    }


@lru_cache(256)
def _outline(counts: str, size: tuple[int, int]) -> dict[str, Any]:
    """A mask's highest pixel, and an SVG path through the centres of the pixels at its edge."""
    inside, (x0, y0) = cropped({"size": size, "counts": counts})
    found = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    rings = (" ".join(map(str, (each + np.array([x0, y0])).ravel().tolist())) for each in found)
    top = [x0 + int(inside[0].argmax()), y0]
    return {"top": top, "path": "".join(f"M{each}Z" for each in rings)}
