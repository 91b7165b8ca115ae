"""Sample keyframes only, and carry what the model added along the motion to the frames between."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from .handover import levelled, primed
from .job import Sample
from .layers import TINY, energy, fine, plus, with_texture
from .motion import Motion, thumbnail
from .pixels import Array, size_of

MAX_LOST = 1 / 3  # of a frame, from the keyframe before. The keyframe after supplies most of what is lost.
SURROUNDINGS = 1 / 4  # of the longer side: wider than most gaps, and too wide to show any shape


@dataclass(frozen=True)
class Frame:
    pixels: Array
    thumbnail: Array
    back: Motion | None  # to the keyframe before, unless that cannot be followed


@dataclass(frozen=True)
class Key:
    thumbnail: Array
    added: Array  # the result minus the frame, at the result's size
    texture: float  # the energy of the fine part of `added`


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
        after = self.last = Key(frame.thumbnail, added, energy(fine(added)))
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
        yield plus(frame.pixels, _between(before, frame.back, after, aheads.pop(), number / len(run)))
    yield plus(run[-1].pixels, after.added)


def _between(before: Key, back: Motion, after: Key, ahead: Motion, along: float) -> Array:
    """What both keyframes were given, each weighted by its nearness and by the trust in its motion."""
    size, weights = size_of(after.added), ((1 - along) * back.trust, along * ahead.trust)
    mixed = cv2.blendLinear(back.carry(before.added), ahead.carry(after.added), *(cv2.resize(w, size) for w in weights))
    mixed = with_texture(mixed, (1 - along) * before.texture + along * after.texture)
    return _mended(mixed, np.maximum(back.trust, ahead.trust))


def _mended(added: Array, trust: Array) -> Array:
    """Where neither keyframe is trusted, add only the surroundings' change of colour, which can leave no ghost."""
    size, reach = size_of(added), (round(max(trust.shape) * SURROUNDINGS),) * 2
    trusted = cv2.resize(added, size_of(trust)) * trust[..., None]
    tone = cv2.blur(trusted, reach) / (cv2.blur(trust, reach)[..., None] + TINY)
    kept = cv2.resize(trust, size)
    return cv2.blendLinear(added, cv2.resize(tone, size), kept, 1 - kept)
