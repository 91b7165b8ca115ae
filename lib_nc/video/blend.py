"""What a frame between two keyframes is given."""

from functools import cached_property

import cv2
import numpy as np

from .layers import TINY, energy, fine, with_texture
from .motion import Motion
from .pixels import Array, resized, size_of

SURROUNDINGS = 1 / 4  # of the longer side: wider than most gaps, and too wide to show any shape


class Band:
    """A layer, and the energy of its texture, which a mix must not lose."""

    def __init__(self, layer: Array) -> None:
        self.layer, self.texture = layer, energy(fine(layer))


class Key:
    """A keyframe's thumbnail, and its result minus the frame."""

    def __init__(self, thumbnail: Array, added: Array) -> None:
        self.thumbnail, self.added = thumbnail, added

    @cached_property
    def bands(self) -> tuple[Band, Band]:
        """Brightness, and colour at half size. H.264 keeps no more than that, and it is less work."""
        width, height = size_of(self.added)
        half = resized(self.added, (-(-width // 2), -(-height // 2)))
        return Band(cv2.cvtColor(self.added, cv2.COLOR_RGB2GRAY)), Band(
            half - _as_rgb(cv2.cvtColor(half, cv2.COLOR_RGB2GRAY))
        )


def between(before: Key, back: Motion, after: Key, ahead: Motion, along: float) -> Array:
    """What both keyframes were given, each weighted by its nearness and by the trust in its motion."""

    def mix(earlier: Band, later: Band) -> Array:
        size = size_of(later.layer)
        weights = cv2.resize((1 - along) * back.trust, size), cv2.resize(along * ahead.trust, size)
        mixed = cv2.blendLinear(back.carry(earlier.layer), ahead.carry(later.layer), *weights)
        mixed = with_texture(mixed, (1 - along) * earlier.texture + along * later.texture)
        return _mended(mixed, np.maximum(back.trust, ahead.trust))

    brightness, colour = map(mix, before.bands, after.bands)
    added = _as_rgb(brightness)
    added += resized(colour, size_of(added))
    return added


def _as_rgb(grey: Array) -> Array:
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def _mended(layer: Array, trust: Array) -> Array:
    """Where neither keyframe is trusted, add only the surroundings' average, which can leave no ghost."""
    size, reach = size_of(layer), (round(max(trust.shape) * SURROUNDINGS),) * 2
    weight = trust if layer.ndim == 2 else _as_rgb(trust)
    average = cv2.blur(cv2.resize(layer, size_of(trust)) * weight, reach) / (cv2.blur(weight, reach) + TINY)
    kept = cv2.resize(trust, size)
    return cv2.blendLinear(layer, cv2.resize(average, size), kept, 1 - kept)
