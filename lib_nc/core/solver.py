"""Deterministic partial sampling in few model calls.

With `y = x/σ` and `u = 1/σ`, the sampling ODE is `dy = D du`. Each step integrates a polynomial in log σ through the
latest estimates D: a constant is DDIM, a line is the fast solver's predictor, a parabola its corrector.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from .calibration import Denoiser

# Karras's spacing exponent. A negative one gathers the calls toward the end, which weighs most in the result.
RHO = -6
QUADRATURE_POINTS = 64


def fast_levels(start: float, end: float, steps: int) -> list[float]:
    first, last = start ** (1 / RHO), end ** (1 / RHO)
    return [start, *((first + (last - first) * i / steps) ** RHO for i in range(1, steps)), end]


def timestep_levels(start: float, end: float, steps: int, model_sigmas: Tensor) -> list[float]:
    """Levels on evenly spaced timesteps of the model's rising table of sigmas, as DDIM has them."""
    table = model_sigmas.cpu()
    first, last = (int((table - sigma).abs().argmin()) for sigma in (start, end))
    return [start, *(float(table[round(first + (last - first) * i / steps)]) for i in range(1, steps)), end]


def _integrate(y: Tensor, known: Sequence[tuple[float, Tensor]], start: float, end: float) -> Tensor:
    width = (1 / end - 1 / start) / QUADRATURE_POINTS
    points = [-math.log(1 / start + (i + 0.5) * width) for i in range(QUADRATURE_POINTS)]
    nodes = [math.log(sigma) for sigma, _ in known]
    for node, (_, estimate) in zip(nodes, known, strict=True):
        basis = (math.prod((at - other) / (node - other) for other in nodes if other != node) for at in points)
        y = torch.add(y, estimate, alpha=width * sum(basis))
    return y


def sample_partly(denoiser: Denoiser, x: Tensor, levels: Sequence[float], *, first_order: bool = False) -> Tensor:
    """Take the VE latent `x` from the first of `levels` to the last, with one model call for each step."""
    y = anchor = x / levels[0]
    known: list[tuple[float, Tensor]] = []
    for sigma, following in pairwise(levels):
        latest = (sigma, denoiser(y * sigma, x.new_full((len(x),), sigma)))
        known = [latest] if first_order else [*known[-2:], latest]
        if len(known) > 1:  # the new estimate also improves the step that led to it
            y = _integrate(anchor, known, known[-2][0], sigma)
        anchor, y = y, _integrate(y, known[-2:], sigma, following)
    return y * levels[-1]
