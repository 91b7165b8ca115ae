"""A clip's sound, cut to an excerpt and kept in step with it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby
from typing import cast

import av
from av.container import InputContainer, OutputContainer
from av.filter.graph import Graph

RATE = 48_000  # every browser plays it, unlike some rates that sources have
BITS_PER_CHANNEL = 96_000  # a second; AAC is about transparent from here
LAYOUTS = {1: "mono", 6: "5.1"}  # anything else becomes stereo
GAP = 0.02  # seconds: half a frame, and well above the millisecond to which Matroska rounds its times


class Sound:
    """An AAC track of `output`, with the part of `source` from `start` to `end` seconds."""

    def __init__(self, source: av.AudioStream, output: OutputContainer, start: Fraction, end: Fraction) -> None:
        self.layout = LAYOUTS.get(source.codec_context.channels, "stereo")
        self.output, self.track = output, output.add_stream("aac", rate=RATE, layout=self.layout)
        self.track.codec_context.bit_rate = BITS_PER_CHANNEL * self.track.codec_context.channels
        self.start, self.end, self.tick, self.samples = float(start), float(end), source.time_base, 0
        # A broadcast may change its format midway, which needs new filters.
        parts = groupby(_decoded(source), lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate))
        self.frames = chain.from_iterable(_filtered(part, self._filters(*kind)) for kind, part in parts)

    def write_until(self, seconds: Fraction) -> None:
        while self.samples < seconds * RATE and (frame := next(self.frames, None)):
            self.samples += frame.samples
            self.output.mux(self.track.encode(frame))

    def finish(self) -> None:
        self.output.mux(self.track.encode(None))

    def _filters(self, sample_format: str, layout: str, rate: int) -> Graph:
        """These go on from the samples written, with silence wherever the source is late or has a gap."""
        graph = Graph()
        graph.link_nodes(
            graph.add_abuffer(format=sample_format, layout=layout, sample_rate=rate, time_base=self.tick),
            graph.add("atrim", f"start={self.start:f}:end={self.end:f}"),
            graph.add("asetpts", f"PTS-({self.start:f})/TB"),
            graph.add("aresample", f"{RATE}:async=1:min_hard_comp={GAP}:first_pts={self.samples * rate // RATE}"),
            graph.add("aformat", f"sample_fmts=fltp:channel_layouts={self.layout}"),
            graph.add("abuffersink"),
        ).configure()
        return graph


def _filtered(frames: Iterable[av.AudioFrame], graph: Graph) -> Iterator[av.AudioFrame]:
    with suppress(av.EOFError):
        for frame in chain(frames, [None]):
            graph.push(frame)
            with suppress(av.BlockingIOError):
                while True:
                    yield cast(av.AudioFrame, graph.pull())


def _decoded(source: av.AudioStream) -> Iterator[av.AudioFrame]:
    for packet in cast(InputContainer, source.container).demux(source):
        with suppress(av.InvalidDataError):  # a broadcast often begins in mid-packet; that leaves a short gap
            yield from packet.decode()
