"""The part of a clip that a job covers, proved readable before anything is sampled."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import accumulate, dropwhile, islice

import av
from av.video.reformatter import VideoReformatter

from ..settings import END, START
from .outcome import VideoError, checked
from .pixels import Array, to_rgb
from .source import Clip, decode, refusing


@dataclass(frozen=True)
class Excerpt:
    """Frame i is shown from `times[i]` to `times[i + 1]`, in the clip's ticks."""

    clip: Clip
    times: list[int]

    def __len__(self) -> int:
        return len(self.times) - 1

    def seconds(self, frames: int) -> Fraction:
        """How long the first `frames` frames last."""
        return (self.times[frames] - self.times[0]) * self.clip.tick

    def frames(self) -> Iterator[Array]:
        converter = VideoReformatter()
        for _, frame in islice(_frames_from(self.clip, self.times[0]), len(self)):
            yield to_rgb(frame, self.clip.stored_size, converter)

    def identity(self) -> str:
        """A digest of content and not of a name, since each upload of a clip gets a new path."""
        digest = hashlib.sha256(repr(self.times).encode())
        for path in self.clip.pictures or [self.clip.path]:
            with path.open("rb") as file:
                for block in iter(partial(file.read, 1 << 20), b""):
                    digest.update(block)
        return digest.hexdigest()


def cut(clip: Clip, start: float, end: float, stop: Callable[[], bool]) -> Excerpt | None:
    """Decode from `start` to `end` seconds once, for the exact times and to find any damage. None if stopped."""
    start, end = checked(START, start), checked(END, end)
    first = clip.span.start + round(start / clip.tick)
    limit = clip.span.start + round(end / clip.tick) if end else clip.span.stop
    times, until = [], clip.span.stop
    with refusing(clip.path):
        for time, frame in _frames_from(clip, first):
            if stop():
                return None
            if time >= limit:
                until = time
                break
            _check(clip, frame, time)
            times.append(time)
    if not times:
        raise VideoError(
            f"there are no frames from {start:g} s to {end or clip.duration:g} s of this {clip.duration:g} s clip"
        )
    # Some files give frames their times in the wrong order, or one time twice.
    return Excerpt(clip, list(accumulate(sorted([*times, until]), lambda last, time: max(last + 1, time))))


def _frames_from(clip: Clip, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
    return dropwhile(lambda timed: timed[0] < start, decode(clip, start))


def _check(clip: Clip, frame: av.VideoFrame, time: int) -> None:
    seconds = float((time - clip.span.start) * clip.tick)
    if frame.is_corrupt:
        raise VideoError(f"{clip.path} is damaged at {seconds:.1f} s")
    if (frame.width, frame.height) != (clip.first.width, clip.first.height):
        raise VideoError(f"{clip.path} changes its size to {frame.width}×{frame.height} at {seconds:.1f} s")
