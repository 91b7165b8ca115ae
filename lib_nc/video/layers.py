"""Arithmetic on layers: float RGB arrays in units of 0..255."""

import math

import cv2

from .pixels import Array, resized, size_of

FINE = (5, 5)  # what a blur over this patch removes is texture; the rest is shape and colour
MAX_GAIN = math.sqrt(2)  # an even mix of two unrelated textures loses half of their energy, and no more
TINY = 1e-6  # keeps a flat picture from dividing by zero


def minus(result: Array, frame: Array) -> Array:
    """The layer that turns `frame` into `result`, at the result's size."""
    return cv2.subtract(result, resized(frame, size_of(result)), dtype=cv2.CV_32F)


def plus(frame: Array, layer: Array) -> Array:
    return cv2.add(resized(frame, size_of(layer)), layer, dtype=cv2.CV_8U)


def fine(layer: Array) -> Array:
    return cv2.subtract(layer, cv2.blur(layer, FINE))


def energy(layer: Array) -> float:
    return cv2.norm(layer, cv2.NORM_L2SQR) / layer.size + TINY


def with_texture(layer: Array, wanted: float, low: float = 1, high: float = MAX_GAIN) -> Array:
    """Bring a layer's texture to the energy `wanted`, by a gain from `low` to `high`. The defaults undo a mix."""
    texture = fine(layer)
    gain = min(max(math.sqrt(wanted / energy(texture)), low), high)
    return cv2.scaleAdd(texture, gain - 1, layer)
