"""MOTChallenge's layout, a folder for each video. It counts frames and pixels from 1."""

from collections.abc import Iterator

from mevis_ext.inference.exports.labels.dataset import Dataset, ExportedTrack, ExportedVideo, xywh
from mevis_ext.inference.exports.labels.layout import Layout


def write_mot(dataset: Dataset, out: Layout) -> None:
    def folder(video: ExportedVideo) -> str:
        return "" if video.is_alone else f"{video.name}/"

    out.save_frames(lambda video, frame: f"{folder(video)}img1/{frame.number + 1:06d}.jpg")
    for video in dataset.videos:
        first, last = video.frames[0].number, video.frames[-1].number
        rate = max(1, round(video.rate(last - first) or 1))
        facts = {"name": video.name, "imDir": "img1", "frameRate": rate, "seqLength": last + 1}
        facts |= {"imWidth": video.width, "imHeight": video.height, "imExt": ".jpg"}
        lines = ["[Sequence]", *(f"{key}={value}" for key, value in facts.items())]
        out.write_lines(f"{folder(video)}seqinfo.ini", lines)
        # In gt.txt the score's column says whether a box counts, and evaluators want a 1 there.
        found = (f"{frame},-1,{box},{x.score},-1,-1,-1" for frame, x, box in _boxes(video))
        out.write_lines(f"{folder(video)}det/det.txt", found)
        out.write_lines(f"{folder(video)}gt/labels.txt", dataset.classes)
        rows = (f"{frame},{x.number},{box},1,{x.category + 1},1" for frame, x, box in _boxes(video))
        out.write_lines(f"{folder(video)}gt/gt.txt", rows)


def _boxes(video: ExportedVideo) -> Iterator[tuple[int, ExportedTrack, str]]:
    for frame in video.frames:
        for track, mask in video.seen_in(frame):
            x, y, width, height = xywh(mask)
            yield frame.number + 1, track, f"{x + 1},{y + 1},{width},{height}"
