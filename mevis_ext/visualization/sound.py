"""Carrying a video's sound over into another file."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import av
from av.container import OutputContainer
from av.filter import Graph

from mevis_ext.data.video_input.decoding import open_stream
from mevis_ext.data.video_input.source import Sound

_RATE = 48_000
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}  # Every encoder takes these.
_BITS_PER_CHANNEL = 128_000
_RUN_UP = 1.0  # Seconds that are decoded before the excerpt, so that its start decodes correctly.
_MOST_SILENCE = 600  # Seconds added after the sound's end. A time-lapse may go on for days.


class SoundWriter:
    """Encodes every track anew, so that an excerpt begins and ends to the sample."""

    def __init__(self, output: OutputContainer, codec: str, sound: Sound, seconds: float) -> None:
        self._output = output
        with open_stream(sound.path) as (container, _):
            # Phones add tracks in codecs of their own, beside a usual one.
            tracks = [each for each in container.streams.audio if each.codec_context]
            layouts = {
                each.index: _LAYOUTS.get(each.codec_context.channels, "stereo") for each in tracks
            }
        self._tracks = []
        for index, layout in layouts.items():
            stream = output.add_stream(codec, _RATE, layout=layout)
            assert isinstance(stream, av.AudioStream)
            stream.codec_context.bit_rate = _BITS_PER_CHANNEL * stream.codec_context.channels
            self._tracks.append((stream, _excerpt(sound, index, layout, seconds)))
        self._reached = [0.0] * len(self._tracks)

    def write_until(self, time: float) -> None:
        """In step with the frames, or the muxer would hold those in memory."""
        for number, (stream, frames) in enumerate(self._tracks):
            while self._reached[number] <= time and (frame := next(frames, None)) is not None:
                self._reached[number] += frame.samples / _RATE
                self._output.mux(stream.encode(frame))

    def finish(self) -> None:
        self.write_until(float("inf"))
        for stream, _ in self._tracks:
            self._output.mux(stream.encode(None))


def _excerpt(sound: Sound, index: int, layout: str, seconds: float) -> Iterator[av.AudioFrame]:
    graph, form = Graph(), None
    for frame in chain(_decoded(sound, index, layout, seconds), [None]):
        if form is None:
            if (form := frame) is None:
                return
            graph.link_nodes(
                graph.add_abuffer(None, _RATE, "fltp", layout, time_base=form.time_base),
                graph.add("asetpts", f"PTS-({sound.start:.6f})/TB"),
                # Cuts what lies before the start, and fills a late start or a gap with silence.
                graph.add("aresample", "async=1:min_hard_comp=0.02:first_pts=0"),
                graph.add("apad", f"pad_dur={_MOST_SILENCE}"),
                graph.add("atrim", f"end={seconds:.6f}"),
                graph.add("abuffersink"),
            ).configure()
        with suppress(av.EOFError, av.BlockingIOError):
            graph.push(frame)
            while isinstance(ready := graph.pull(), av.AudioFrame):
                yield ready


def _decoded(sound: Sound, index: int, layout: str, seconds: float) -> Iterator[av.AudioFrame]:
    """In one form, though a broadcast may change its channels midway."""
    resamplers: dict[tuple[str, int], av.AudioResampler] = {}
    with open_stream(sound.path) as (container, _):
        for packet in container.demux(container.streams[index]):
            time = sound.start if packet.pts is None else float(packet.pts * packet.time_base)
            if time > sound.start + seconds + _RUN_UP:
                return
            if time >= sound.start - _RUN_UP:
                with suppress(av.InvalidDataError):  # A damaged packet becomes a gap.
                    for frame in packet.decode():
                        assert isinstance(frame, av.AudioFrame)
                        form = frame.layout.name, frame.sample_rate
                        if form not in resamplers:
                            resamplers[form] = av.AudioResampler("fltp", layout, _RATE)
                        yield from resamplers[form].resample(frame)
