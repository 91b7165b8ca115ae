"""Starting each keyframe from the texture of the one before. This is a feedback loop, so it is kept from growing."""

import cv2
import numpy as np

from .layers import ONLY_LOWER, energy, fine, gain, minus, plus, with_texture
from .motion import Motion
from .pixels import Array, resized, size_of

SHARE = 0.25  # the loop then settles for any enhancer that makes texture less than four times as strong


def primed(frame: Array, added: Array, back: Motion) -> Array:
    """The frame with a share of the texture in `added`, which the keyframe before was given."""
    size, own = size_of(frame), fine(frame.astype(np.float32))
    texture = back.carry(fine(resized(added, size))) * cv2.resize(back.trust, size)[..., None]
    # Sharpening of the frame's own texture will happen again by itself. Only invented texture is handed on.
    texture = cv2.scaleAdd(own, -float(np.vdot(texture, own)) / own.size / energy(own), texture)
    return plus(frame, texture * (SHARE * gain(texture, energy(own), ONLY_LOWER)))


def levelled(result: Array, frame: Array, start: Array) -> Array:
    """The layer that was added to `frame`, with no more texture than the model itself added to `start`.

    A calibrated model keeps the texture that it is handed, and lays its own on top.
    """
    return with_texture(minus(result, frame), energy(fine(minus(result, start))), ONLY_LOWER)
