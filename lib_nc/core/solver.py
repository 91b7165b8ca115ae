"""DDIM between two noise levels. With `y = x/σ`, the sampling ODE is `dy = D·d(1/σ)`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from .calibration import Denoiser


def timestep_levels(start: float, end: float, steps: int, model_sigmas: Tensor) -> list[float]:
    """Levels on evenly spaced timesteps of the model's rising table of sigmas, as DDIM has them."""
    table = model_sigmas.cpu()
    first, last = (int((table - sigma).abs().argmin()) for sigma in (start, end))
    return [start, *(float(table[round(first + (last - first) * i / steps)]) for i in range(1, steps)), end]


def estimate_at(denoiser: Denoiser, y: Tensor, sigma: float) -> Tensor:
    return denoiser(y * sigma, y.new_full((len(y),), sigma)).to(y.dtype)


def sample_partly(denoiser: Denoiser, x: Tensor, levels: Sequence[float]) -> Tensor:
    """Take the VE latent `x` from the first of `levels` to the last, with one model call for each step."""
    y = x / levels[0]
    for sigma, following in pairwise(levels):
        y = torch.add(y, estimate_at(denoiser, y, sigma), alpha=1 / following - 1 / sigma)
    return y * levels[-1]
