"""The signs that a calibrated run is going wrong, each read for every batch item by itself."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from .calibration import Iteration, Target
from .items import item_axes, item_norm
from .schedule import ROUNDING
from .spectrum import band_share, geometric_mean

# Low-band noise this many times too strong is guidance's doing. Calibration alone reaches about 1.1.
NOISE_LIMIT = 1.5
# A picture that has strayed is kept within this share of the uncalibrated first estimate's distance from the reference.
LEASH = 0.7
# Iterations that diverge with less than this share of the mismatch left have only reached their floor.
STALL = 0.5


def stalled(search: Iteration) -> Tensor:
    """Whether the iterations diverged before they had gained much. Such an offset may as well harm as help."""
    return (search.stride < 1) & (search.mismatch > STALL * search.first_mismatch)


def _share_beyond(norm: Tensor, limit: Tensor | float) -> Tensor:
    norm = norm.clamp(min=limit)
    return (norm - limit).div_(norm)


class NoiseGuard:
    """Strong guidance extrapolates far past any real picture, and correcting for all of that steers into still
    stronger guidance. It shows in the noise that an estimate implies: its low band is too strong to be noise.
    """

    def __init__(self, target: Target) -> None:
        self.target, shape = target, target.reference.shape
        size = math.prod(shape[axis] for axis in item_axes(target.reference))
        count = band_share((shape[-2], shape[-1]), target.cutoff) * size
        # The band of standard normal noise has the norm √count, give or take less than 1.
        self.limit = NOISE_LIMIT * (math.sqrt(count) + 1)

    def excess(self, x: Tensor, estimate: Tensor, a: float, b: float) -> tuple[Tensor, Tensor]:
        """The low band of the noise `x − a·estimate`, and the share of it that lies beyond the limit."""
        band = self.target.band(torch.sub(x, estimate, alpha=a))
        return band, _share_beyond(item_norm(band), max(b, ROUNDING) * self.limit)


class OvershootGuard:
    """A model shrinks the low band more in one estimate than over a whole run. So iterations that converge on the
    reference in the first estimate can carry the finished picture past it.
    """

    def __init__(self, search: Iteration) -> None:
        # At a frequency where an estimate moves by g times the offset, a whole run moves by about √g times.
        self.effect = geometric_mean(search.first_residual - search.residual, search.offset)

    def overshot(self, residual: Tensor) -> Tensor:
        """Whether an estimate that lacks `residual` would be nearer the reference without the iterations."""
        return item_norm(residual) > item_norm(residual + self.effect)


class RelapseGuard:
    """A short hold ends while the layout is still open, and the picture can then stray farther than plain img2img's.
    That one is not known, but without guidance it is expected to end farther off than its own first estimate.
    """

    def __init__(self, search: Iteration) -> None:
        self.limit = search.first_mismatch.clamp(min=ROUNDING)
        self.strayed = torch.zeros_like(self.limit, dtype=torch.bool)

    def excess(self, residual: Tensor) -> Tensor:
        """The share of `residual` to take back: none, until an item has lost all that calibration gained."""
        distance = item_norm(residual)
        self.strayed |= distance > self.limit
        return self.strayed * _share_beyond(distance, LEASH * self.limit)
