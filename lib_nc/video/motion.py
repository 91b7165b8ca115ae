"""Following one frame's content to another, and knowing where that fails."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from .pixels import Array, Size, resized, size_of

FLOW_PIXELS = 480 * 270  # motion is smooth, so this size finds it for any clip, at a fixed cost
MIN_SIDE = 128  # DIS needs room for a pyramid of its 8-pixel patches
# Colour differences in 0..255. Grain and compression stay under the first; the second is other content.
MATCH, MISMATCH = 8, 24
AROUND = (5, 5)  # a mismatch is judged over, and then spreads to, this patch: detail reaches past its edge


def thumbnail(pixels: Array) -> Array:
    width, height = size_of(pixels)
    scale = min(1, (FLOW_PIXELS / (width * height)) ** 0.5)
    return resized(pixels, (max(MIN_SIDE, round(width * scale)), max(MIN_SIDE, round(height * scale))))


@dataclass(frozen=True)
class Motion:
    """For each pixel of a frame's thumbnail: the step to its place in a keyframe, and the trust in that, 0 to 1."""

    flow: Array
    trust: Array

    @classmethod
    def between(cls, frame: Array, key: Array, guess: "Motion | None" = None) -> "Motion":
        """Dense inverse search (Kroeger et al., arXiv 1603.03590) on two thumbnails, checked by its own result.

        A neighbouring frame's motion as the `guess` lets the search reach further than it does by itself.
        """
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search.setFinestScale(1)  # half of the thumbnail's size; the preset's quarter misses small things that move
        grey = [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (frame, key)]
        flow = search.calc(grey[0], grey[1], guess.flow.copy() if guess else None)  # type: ignore[arg-type]
        places = _places(flow)
        moved = cv2.remap(key, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        error = np.maximum.reduce(cv2.split(cv2.absdiff(frame, moved)))
        error = cv2.dilate(cv2.blur(error, AROUND), np.ones(AROUND, np.uint8))
        inside = cv2.inRange(places, np.full(2, -1.0), np.array(size_of(key), float)) > 0
        return cls(flow, np.clip((MISMATCH - error.astype(np.float32)) / (MISMATCH - MATCH), 0, 1) * inside)

    @property
    def lost(self) -> float:
        """The share of the frame that is not found in the keyframe."""
        return 1 - float(self.trust.mean())

    def carry(self, layer: Array) -> Array:
        """Move a layer of any size from the keyframe to the frame. Cubic, as linear would blur the detail away."""
        size = size_of(layer)
        scale = np.divide(size, size_of(self.flow), dtype=np.float32)
        places = _places(cv2.resize(cv2.transform(self.flow, np.diag(scale)), size))
        return cv2.remap(layer, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _places(flow: Array) -> Array:
    return flow + _grid(size_of(flow))


@lru_cache(maxsize=4)  # a job has four sizes: the thumbnail's, the source's, the result's and half of that
def _grid(size: Size) -> Array:
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
