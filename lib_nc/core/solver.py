"""Sampling between two noise levels. With `y = x/σ`, the sampling ODE is `dy = D·d(1/σ)`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from .calibration import Denoiser

KARRAS_RHO = 7


def timestep_levels(start: float, end: float, steps: int, model_sigmas: Tensor) -> list[float]:
    """Levels on evenly spaced timesteps of the model's rising table of sigmas, as DDIM has them."""
    table = model_sigmas.cpu()
    first, last = (int((table - sigma).abs().argmin()) for sigma in (start, end))
    return [start, *(float(table[round(first + (last - first) * i / steps)]) for i in range(1, steps)), end]


def karras_levels(start: float, end: float, steps: int) -> list[float]:
    shrink = 1 - (end / start) ** (1 / KARRAS_RHO)
    return [start * (1 - shrink * step / steps) ** KARRAS_RHO for step in range(steps + 1)]


def sample_partly(denoiser: Denoiser, x: Tensor, levels: Sequence[float], multistep: bool = False) -> Tensor:
    """Take the VE latent `x` from the first of `levels` to the last, with one model call for each step.

    This is DDIM, or with `multistep` DPM++ 2M. The hosts' own would report each step as the job's progress.
    """
    y, before = x / levels[0], None
    for sigma, following in pairwise(levels):
        estimate = heading = denoiser(y * sigma, y.new_full((len(y),), sigma)).to(y.dtype)
        if multistep:
            stride = math.log(sigma / following)
            if before:
                heading = torch.lerp(estimate, before[0], -stride / (2 * before[1]))
            before = estimate, stride
        y = torch.add(y, heading, alpha=1 / following - 1 / sigma)
    return y * levels[-1]
