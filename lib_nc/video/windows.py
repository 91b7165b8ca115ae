"""Sample overlapping windows of frames, for a model that takes several at once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import cv2
import numpy as np

from .job import Sample
from .layers import energy, fine, with_texture
from .pixels import Array

Window = tuple[list[Array], int]  # its frames, and how many of them the next window does not share


@dataclass
class Windows:
    length: int
    overlap: int
    shared: list[Array] = field(default_factory=list, repr=False)  # the last window's results for the overlap

    def plan(self, frames: Iterable[Array]) -> Iterator[Window]:
        window: list[Array] = []
        step = self.length - self.overlap
        for pixels in frames:
            if len(window) == self.length:
                yield window, step
                window = window[step:]
            window.append(pixels)
        yield window, len(window)

    def paint(self, window: Window, sample: Sample) -> tuple[int, Iterable[Array]]:
        frames, count = window
        results, old = sample(frames), self.shared
        self.shared = results[count:]
        faded = (_fade(a, b, i / (len(old) + 1)) for i, (a, b) in enumerate(zip(old, results, strict=False), 1))
        return count, chain(faded, results[len(old) : count])


def _fade(old: Array, new: Array, along: float) -> Array:
    a, b = old.astype(np.float32), new.astype(np.float32)
    wanted = (1 - along) * energy(fine(a)) + along * energy(fine(b))
    return with_texture(cv2.addWeighted(a, 1 - along, b, along, 0), wanted).round().clip(0, 255).astype(np.uint8)
