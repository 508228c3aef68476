"""The layouts of DAVIS and MeViS, with a folder of frames for each video."""

import numpy as np
from PIL import Image

from mevis_ext.common.checks import naming
from mevis_ext.common.json_stream import stream_json
from mevis_ext.data.datasets.mask_images import as_label
from mevis_ext.inference.exports.labels.dataset import Dataset, ExportedFrame, ExportedVideo
from mevis_ext.inference.exports.labels.layout import Layout
from mevis_ext.structures import rle


def write_davis(dataset: Dataset, out: Layout) -> None:
    """A pixel has one object there, so a smaller one lies in front, as a hat on its wearer."""

    def labels_path(video: ExportedVideo, frame: ExportedFrame) -> str:
        return f"Annotations/480p/{video.name}/{frame.name}.png"

    for video in dataset.videos:
        with naming(video.saved.record):
            as_label(len(video.tracks) or 1)
    out.save_frames(lambda video, frame: f"JPEGImages/480p/{video.name}/{frame.name}.jpg")
    # The palette of PASCAL VOC: the bits of a number go to red, green and blue in turn.
    bits = np.arange(256)[:, None] >> np.arange(9) & 1
    palette = (bits.reshape(256, 3, 3) << np.array([[7], [6], [5]])).sum(1).astype(np.uint8)
    for video, frame in dataset.frames():
        labels = np.zeros((video.height, video.width), np.uint8)
        for track, mask in sorted(video.seen_in(frame), key=lambda seen: -rle.area(seen[1])):
            labels[rle.decode(mask)] = track.number
        image = Image.fromarray(labels)
        image.putpalette(palette.tobytes())
        image.save(out.file(labels_path(video, frame)))
    out.save_scores(labels_path)
    out.write_lines("ImageSets/2017/val.txt", (video.name for video in dataset.videos))


def write_mevis(dataset: Dataset, out: Layout) -> None:
    out.save_frames(lambda video, frame: f"JPEGImages/{video.name}/{frame.name}.jpg")
    videos = {}
    for number, video in enumerate(dataset.videos):
        expressions = {
            sentence.id: {
                "exp": sentence.text,
                "obj_id": [each.number for each in tracks],
                "anno_id": [each.id for each in tracks],
                "scores": [each.score for each in tracks],
            }
            for sentence in video.sentences
            for tracks in [[x for x in video.tracks if sentence in x.instance.sentences]]
        }
        frames, fps = [each.name for each in video.frames], video.rate(len(video.frames) - 1)
        entry = {"vid_id": number, "frames": frames, "expressions": expressions}
        videos[video.name] = entry | ({"fps": fps} if fps else {})
    stream_json(out.file("meta_expressions.json"), {"videos": videos})
    masks = {str(x.id): video.all_masks_of(x) for video in dataset.videos for x in video.tracks}
    stream_json(out.file("mask_dict.json"), masks)
