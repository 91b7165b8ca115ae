"""Opening and checking a clip, and reading its frames."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ..settings import FOLDER_RATE
from .outcome import VideoError, checked, reason
from .paths import local_path, numbered_pictures
from .pixels import HDR_TRANSFERS, Size, size_of, to_rgb

# FFmpeg tells a format by its content. None of these can point to another file or to a URL, as a playlist does.
CLIP_FORMATS = "mov,matroska,avi,gif,mpegts,mpeg,flv,asf,ogg,mxf"
# A PyAV that has this option needs it to open a file whose title is not UTF-8.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if hasattr(InputContainer, "metadata_errors") else {}
MAX_SIDE = 4096  # browsers' H.264 decoders end here, and the frames between two keyframes must fit in memory
DURATION_SLACK = 1  # seconds by which an intact file's stated length may be off, before it counts as cut short


@dataclass(frozen=True)
class Clip:
    """A checked source. Its size is as displayed: upright, with square pixels. Its duration is in seconds."""

    path: Path
    width: int
    height: int
    frames: int
    duration: float
    pictures: tuple[Path, ...] = field(repr=False)  # a folder's frames; empty for a file
    first: av.VideoFrame = field(repr=False)
    stored_size: Size = field(repr=False)  # with square pixels, but not yet upright
    tick: Fraction = field(repr=False)  # the unit of all times below, in seconds
    span: range = field(repr=False)  # from the first frame's time to the last frame's end
    entries: tuple[int, ...] = field(repr=False)  # the times at which decoding can begin


def open_clip(source: str | os.PathLike[str], *, folder_rate: float = FOLDER_RATE.default) -> Clip:
    """Check a video file or a folder of numbered pictures, decoding only its first frame. Raises VideoError."""
    path, rate = local_path(source), checked(FOLDER_RATE, folder_rate)
    with refusing(path):
        return _open_folder(path, rate) if path.is_dir() else _open_file(path)


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VideoError(f"cannot read {path}: {reason(error)}") from error
    except av.FFmpegError as error:
        raise VideoError(f"{path} is damaged, or is not a kind of file that is read ({reason(error)})") from error


def open_media(path: Path) -> InputContainer:
    return av.open(str(path), "r", container_options={"format_whitelist": CLIP_FORMATS}, **ANY_TAGS)


def decode(clip: Clip, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
    """The frames with their times, from a point at or before the time `start`."""
    if clip.pictures:
        yield from enumerate(map(_picture, clip.pictures[start:]), start)
        return
    entry = bisect_right(clip.entries, start) - 1
    with open_media(clip.path) as file:
        stream = _video_stream(file, clip.path)
        stream.codec_context.thread_type = "AUTO"
        # Reading past packets is quick, and exact in formats where seeking is not.
        packets = dropwhile(lambda packet: entry > 0 and _time(packet) != clip.entries[entry], file.demux(stream))
        try:
            for packet in packets:
                yield from ((_time(frame), frame) for frame in packet.decode())
        finally:
            # Freeing a busy decoder waits for its threads with Python's lock held, and they need that lock to log.
            stream.codec_context.flush_buffers()


def _time(item: av.Packet | av.VideoFrame) -> int:
    return (item.dts if item.pts is None else item.pts) or 0


def _picture(path: Path) -> av.VideoFrame:
    with refusing(path), av.open(str(path), "r", "image2", {"pattern_type": "none"}, **ANY_TAGS) as file:
        return _first_frame(file, path)


def _video_stream(file: InputContainer, path: Path) -> av.VideoStream:
    for stream in file.streams.video:
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
            return stream
    raise VideoError(f"{path} has no video that can be decoded")


def _first_frame(file: InputContainer, path: Path) -> av.VideoFrame:
    frame = next(file.decode(_video_stream(file, path)), None)
    if frame is None:
        raise VideoError(f"{path} is damaged: it has no frames")
    if frame.color_trc in HDR_TRANSFERS:
        raise VideoError(f"{path} is HDR ({HDR_TRANSFERS[frame.color_trc]}), which is not converted: export it as SDR")
    if max(frame.width, frame.height) > MAX_SIDE:
        raise VideoError(f"{path} is {frame.width}×{frame.height}, past the limit of {MAX_SIDE} pixels a side")
    return frame


def _open_folder(path: Path, rate: float) -> Clip:
    pictures = numbered_pictures(path)
    first, count, tick = _picture(pictures[0]), len(pictures), 1 / Fraction(rate).limit_denominator(1001)
    stored = first.width, first.height
    shown = size_of(to_rgb(first, stored, VideoReformatter()))
    return Clip(path, *shown, count, float(count * tick), pictures, first, stored, tick, range(count), ())


def _open_file(path: Path) -> Clip:
    with open_media(path) as file:
        first, stream = _first_frame(file, path), _video_stream(file, path)
        stored = round(first.width * (stream.sample_aspect_ratio or 1)), first.height
        tick = Fraction(stream.time_base.numerator, stream.time_base.denominator)
    count, end, entries = _scan(path)
    shown, span = size_of(to_rgb(first, stored, VideoReformatter())), range(_time(first), end)
    return Clip(path, *shown, count, float(len(span) * tick), (), first, stored, tick, span, entries)


def _scan(path: Path) -> tuple[int, int, tuple[int, ...]]:
    """Read every packet without decoding it. Returns the video's frame count, its end and its entries."""
    count, end, entries, reached = 0, 0, [], 0.0
    with open_media(path) as file:
        video = _video_stream(file, path)
        for packet in file.demux():
            if packet.is_corrupt:
                raise VideoError(f"{path} is damaged or cut short, at {reached:.1f} s")
            until = _time(packet) + (packet.duration or 1)
            reached = max(reached, float(until * (packet.time_base or 0)))
            if packet.stream is video and packet.size:
                count, end = count + (not packet.is_discard), end if packet.is_discard else max(end, until)
                entries += [_time(packet)] if packet.is_keyframe else []
        stated = (file.duration or 0) / av.time_base
    if reached < stated - DURATION_SLACK:
        raise VideoError(f"{path} is cut short: it ends at {reached:.1f} s of {stated:.1f} s")
    return count, end, tuple(entries)
