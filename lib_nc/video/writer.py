"""Writing the result: an H.264 MP4 that is playable at every moment."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

import av
from av.video.reformatter import ColorRange, VideoReformatter

from .excerpt import Excerpt
from .pixels import Array, Colours, size_of, to_yuv
from .sound import Sound
from .source import open_media

# PyAV 16 cannot tell a frame's colours, and 17.0 writes an empty clip with the flags below.
if tuple(map(int, av.__version__.split(".")[:2])) < (17, 1):
    raise ImportError(f"Calibrated Video needs av 17.1 or later, not {av.__version__}", name="av")

# CRF 17 keeps the fine texture that was just paid for. With no B-frames, a clip that is cut anywhere has no holes.
ENCODING = {"crf": "17", "preset": "fast", "bf": "0"}
# Half-second fragments reach the disk as they are made. Closing turns the file into an ordinary MP4, in place.
MUXING = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "500000", "flush_packets": "1"}


class Writer:
    """Writes an excerpt's frames to `path` in order, with their times, the sound, and `text` as the comment."""

    def __init__(self, excerpt: Excerpt, path: Path, text: Callable[[], str]) -> None:
        self.excerpt, self.path, self.converter, self.inputs = excerpt, path, VideoReformatter(), ExitStack()
        self.file = av.open(str(path.absolute()), "w", "mp4", container_options=MUXING)
        self.text = text
        rate = (len(excerpt) / excerpt.seconds(len(excerpt))).limit_denominator(1001)
        self.video = self.file.add_stream("libx264", rate, ENCODING)
        self.sound = self._sound()
        self.given = self.muxed = 0  # frames, which the encoder holds for a while
        self.intact = 0  # the file's size after the last write that succeeded

    def write(self, frames: Iterable[Array]) -> None:
        for pixels in frames:
            if not self.given:
                self._describe(pixels)
            frame = to_yuv(pixels, self.colours, self.converter)
            frame.pts, frame.time_base = self.excerpt.times[self.given] - self.excerpt.times[0], self.excerpt.clip.tick
            self.given += 1
            self._mux(self.video.encode(frame))

    def close(self) -> None:
        """Finish the file. If the disk refuses, cut it back to its last whole fragment and raise."""
        try:
            with self.inputs, self.file:
                if self.given:
                    self._mux(self.video.encode(None))
                if self.given and self.sound:
                    self.sound.finish()
        except (OSError, av.FFmpegError):
            os.truncate(self.path, self.intact)
            raise

    def frames_on_disk(self) -> int:
        with suppress(av.FFmpegError), open_media(self.path) as file:
            return sum(packet.size > 0 for packet in file.demux(video=0))
        return 0

    def _sound(self) -> Sound | None:
        clip, times = self.excerpt.clip, self.excerpt.times
        tracks = () if clip.pictures else self.inputs.enter_context(open_media(clip.path)).streams.audio
        track = next((track for track in tracks if track.codec_context), None)
        return track and Sound(track, self.file, times[0] * clip.tick, times[-1] * clip.tick)

    def _describe(self, pixels: Array) -> None:
        self.file.metadata["comment"] = self.text()
        encoder = self.video.codec_context
        encoder.width, encoder.height = (side + side % 2 for side in size_of(pixels))
        encoder.time_base = self.video.time_base = self.excerpt.clip.tick
        encoder.pix_fmt, encoder.color_range, encoder.thread_type = "yuv420p", ColorRange.MPEG, "AUTO"
        self.colours = Colours.like(self.excerpt.clip.first, encoder.height)
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = self.colours

    def _mux(self, packets: Iterable[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self.excerpt.times[self.muxed + 1] - self.excerpt.times[self.muxed]
            self.file.mux(packet)
            self.muxed += 1
            if self.sound:
                self.sound.write_until(self.excerpt.seconds(self.muxed))
            self.intact = self.path.stat().st_size
