"""The finish, in pixels: the input's colours go back into the decoded picture, along that picture's own edges."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import interpolate, softshrink

from .spectrum import fft_device

# The pictures are compared on a grid, with this many cells across a window.
CELLS = 5
# A change that a window of twice the width does not confirm may be a ghost. It is cut to 6 of 255 levels.
FAINT = 0.05
# Cells that differ by less than about 9 of 255 levels are no edge. This is that variance, for pixels in -1..1.
FLAT = 0.005
# A soft input has up to this much less contrast between cells. Following that would blur the result.
SOFTNESS = 0.1


def colour_window(pixels_per_latent: float, cutoff: float, hold: float) -> float:
    """The width in pixels over which colours are matched: a third of the finest pattern that is held.

    A short hold lets shapes move, so the window widens with it, lest they leave ghosts.
    """
    return 2 * pixels_per_latent / cutoff / 3 / hold


def _median(a: Tensor, b: Tensor, c: Tensor, d: Tensor, e: Tensor) -> Tensor:
    """Of five, by comparisons alone, which is many times faster than torch's own."""
    low, high = a.minimum(b).maximum(c.minimum(d)), a.maximum(b).minimum(c.maximum(d))
    return e.clamp(low.minimum(high), low.maximum(high))


def _around(x: Tensor, reduce: Callable[..., Tensor], width: int, tiling: bool) -> Tensor:
    """Reduce each cell's neighbourhood, along the columns and then along the rows."""
    for axis in (-2, -1):
        size = x.shape[axis]
        index = torch.arange(size + width - 1, device=x.device) - width // 2
        mirrored = (size - 1 - (size - 1 - index.abs()).abs()).clamp(min=0)
        x = reduce(*x.index_select(axis, index % size if tiling else mirrored).unfold(axis, width, 1).unbind(-1))
    return x


def restore_colours(
    picture: Tensor, source: Tensor, window: float, tiling: bool = False, mask: Tensor | None = None
) -> Tensor:
    """Give `picture` the coarse colours of `source`, wherever `mask` is 1.

    Both are [batch, colours, height, width] in -1..1, at any size. Their difference goes through a median, which drops
    the thin lines where an edge was sharpened or moved, and then through a guided filter (He et al., ECCV 2010), which
    lets it change abruptly only at the picture's own edges. A blur in their place would leave ghosts and halos.
    """
    size, device = picture.shape[-2:], fft_device(picture.device)  # the other devices cannot shrink by a fraction
    shrink = partial(interpolate, size=[min(side, math.ceil(side * CELLS / window)) for side in size], mode="area")
    enlarge = partial(interpolate, size=size, mode="bilinear")
    mean = partial(_around, reduce=lambda a, b, c: (a + b + c) / 3, width=3, tiling=tiling)

    whole = picture.to(device).float()
    guide = shrink(whole)
    difference = shrink(source.to(device).float()) - guide
    wide = _around(difference, lambda *cells: _median(*cells[::2]), 2 * CELLS - 1, tiling)
    change = _around(difference, _median, CELLS, tiling).clamp(wide - FAINT, wide + FAINT)
    if mask is not None:
        # Under grey, the hold has already taken the brightness its share of the way. Only near white is more due.
        weight = shrink(mask.to(guide).flatten(1, -3))
        change = weight * (change - (1 - weight**3) * change.mean(1, keepdim=True))
    mean_guide, mean_change = mean(guide), mean(change)
    slope = (mean(guide * change) - mean_guide * mean_change) / (mean(guide**2) - mean_guide**2 + FLAT)
    slope = softshrink(slope, SOFTNESS)
    lift = mean_change - slope * mean_guide
    return enlarge(mean(lift)).addcmul_(enlarge(mean(slope) + 1), whole).clamp_(-1, 1).to(picture)
