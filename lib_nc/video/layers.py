"""Arithmetic on layers: float arrays in units of 0..255."""

import math

import cv2
import numpy as np

from .pixels import Array, resized, size_of

BLUR = np.full(5, 1 / 5)  # what a blur this wide removes is texture; the rest is shape and colour
UNDO_MIX = (1, math.sqrt(2))  # as gains: an even mix of two unrelated textures loses half of their energy, and no more
ONLY_LOWER = (0, 1)
TINY = 1e-6  # keeps a flat picture from dividing by zero


def minus(result: Array, frame: Array) -> Array:
    """The layer that turns `frame` into `result`, at the result's size."""
    return cv2.subtract(result, resized(frame, size_of(result)), dtype=cv2.CV_32F)


def plus(frame: Array, layer: Array) -> Array:
    return cv2.add(resized(frame, size_of(layer)), layer, dtype=cv2.CV_8U)


def fine(layer: Array) -> Array:
    smooth = cv2.sepFilter2D(layer, -1, BLUR, BLUR)  # quicker than cv2.blur, which sums floats as doubles
    return cv2.subtract(layer, smooth, smooth)


def energy(layer: Array) -> float:
    return cv2.norm(layer, cv2.NORM_L2SQR) / layer.size + TINY


def gain(layer: Array, wanted: float, limits: tuple[float, float] = UNDO_MIX) -> float:
    """The factor that brings a layer to the energy `wanted`."""
    return min(max(math.sqrt(wanted / energy(layer)), limits[0]), limits[1])


def with_texture(layer: Array, wanted: float, limits: tuple[float, float] = UNDO_MIX) -> Array:
    """The layer with its fine part brought to the energy `wanted`."""
    texture = fine(layer)
    return cv2.scaleAdd(texture, gain(texture, wanted, limits) - 1, layer, texture)
