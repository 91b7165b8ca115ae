"""Sample keyframes only, and carry what the model added along the motion to the frames between."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .blend import Key, between
from .handover import levelled, primed
from .job import Sample
from .layers import plus
from .motion import Motion, thumbnail
from .pixels import Array

MAX_LOST = 1 / 3  # of a frame, from the keyframe before. The keyframe after supplies most of what is lost.


@dataclass(frozen=True)
class Frame:
    pixels: Array
    thumbnail: Array
    back: Motion | None  # to the keyframe before, unless that cannot be followed


@dataclass
class Keyframes:
    spacing: int
    last: Key | None = field(default=None, repr=False)

    def plan(self, frames: Iterable[Array]) -> Iterator[list[Frame]]:
        """Runs of frames that each end in a keyframe: the last frame that can be followed from the one before.

        A frame that cannot be followed even from its neighbour is a run of its own, so a cut gets a keyframe on
        both sides.
        """
        key: Array | None = None
        run: list[Frame] = []
        for pixels in frames:
            small = thumbnail(pixels)
            back = _follow(small, key, run[-1].back if run else None)
            if run and not back:
                yield run
                key, run = run[-1].thumbnail, []
                back = _follow(small, key)
            run.append(Frame(pixels, small, back))
            if not back or len(run) == self.spacing:
                yield run
                key, run = small, []
        if run:
            yield run

    def paint(self, run: list[Frame], sample: Sample) -> tuple[int, Iterable[Array]]:
        frame, before = run[-1], self.last
        start = primed(frame.pixels, before.added, frame.back) if before and frame.back else frame.pixels
        added = levelled(sample([start])[0], frame.pixels, start)
        after = self.last = Key(frame.thumbnail, added)
        return len(run), _drawn(run, before or after, after)


def _follow(small: Array, key: Array | None, guess: Motion | None = None) -> Motion | None:
    motion = None if key is None else Motion.between(small, key, guess)
    return motion if motion and motion.lost <= MAX_LOST else None


def _drawn(run: list[Frame], before: Key, after: Key) -> Iterator[Array]:
    aheads: list[Motion] = []
    for frame in reversed(run[:-1]):
        aheads.append(Motion.between(frame.thumbnail, after.thumbnail, aheads[-1] if aheads else None))
    for number, frame in enumerate(run[:-1], 1):
        assert frame.back
        yield plus(frame.pixels, between(before, frame.back, after, aheads.pop(), number / len(run)))
    yield plus(run[-1].pixels, after.added)
