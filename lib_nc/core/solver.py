"""Deterministic partial sampling in few model calls.

With `y = x/σ` and `u = 1/σ`, the sampling ODE is `dy = D du`. Each step integrates a polynomial in log σ through the
latest estimates D: a constant is DDIM, a line is the fast solver's predictor, a parabola its corrector.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

import torch
from torch import Tensor

from .calibration import Denoiser
from .items import item_dot

# Karras's spacing exponent. A negative one gathers the calls toward the end, which weighs most in the result.
RHO = -6
# How fast an estimate stops counting as it is taken back: a loss of 16% halves the slope that it gives.
DISTRUST = 4


def fast_levels(start: float, end: float, steps: int) -> list[float]:
    first, last = start ** (1 / RHO), end ** (1 / RHO)
    return [start, *((first + (last - first) * i / steps) ** RHO for i in range(1, steps)), end]


def share_steps(steps: int, passes: int) -> list[int]:
    """The fast solver's steps in each pass. Earlier drafts only nudge the last, so each hands it a step, if it can."""
    earlier = [steps - 1 if steps > 2 else steps] * (passes - 1)
    return [*earlier, steps * passes - sum(earlier)]


def timestep_levels(start: float, end: float, steps: int, model_sigmas: Tensor) -> list[float]:
    """Levels on evenly spaced timesteps of the model's rising table of sigmas, as DDIM has them."""
    table = model_sigmas.cpu()
    first, last = (int((table - sigma).abs().argmin()) for sigma in (start, end))
    return [start, *(float(table[round(first + (last - first) * i / steps)]) for i in range(1, steps)), end]


def _integrate(y: Tensor, known: Sequence[tuple[float, Tensor]], start: float, end: float) -> Tensor:
    """Add the integral, from 1/start to 1/end, of the polynomial in log σ through the known estimates."""
    for sigma, estimate in known:
        others = [other for other, _ in known if other != sigma]
        weight = _antiderivative(others, end) - _antiderivative(others, start)
        y = torch.add(y, estimate, alpha=weight / math.prod(math.log(sigma / other) for other in others))
    return y


def _antiderivative(roots: Sequence[float], sigma: float) -> float:
    """Of the product P of log(σ/root), over u = 1/σ. By parts it is (P + P' + …)/σ, with derivatives in log σ."""
    factors = [math.log(sigma / root) for root in roots]
    parts = (part for size in range(len(factors) + 1) for part in combinations(factors, size))
    return sum(math.factorial(len(factors) - len(part)) * math.prod(part) for part in parts) / sigma


def _without_faded_guidance(previous: Tensor, latest: Tensor) -> Tensor:
    """The previous estimate, drawn toward the latest as far as the latest has taken it back.

    An unguided estimate only gains content along the path. What a guided one loses is guidance that has done its work,
    and that fall must not be extrapolated.
    """
    kept = (item_dot(previous, latest) / item_dot(previous, previous)).nan_to_num(1).clamp(0, 1)
    return torch.lerp(latest, previous, kept**DISTRUST)


def sample_partly(denoiser: Denoiser, x: Tensor, levels: Sequence[float], *, first_order: bool = False) -> Tensor:
    """Take the VE latent `x` from the first of `levels` to the last, with one model call for each step."""
    y = anchor = x / levels[0]
    known: list[tuple[float, Tensor]] = []
    for sigma, following in pairwise(levels):
        latest = denoiser(y * sigma, x.new_full((len(x),), sigma)).to(x.dtype)
        if known and not first_order:  # the new estimate also improves the step that led to it
            before, previous = known[-1]
            y = _integrate(anchor, [*known, (sigma, latest)], before, sigma)
            known = [(before, _without_faded_guidance(previous, latest)), (sigma, latest)]
        else:
            known = [(sigma, latest)]
        anchor, y = y, _integrate(y, known, sigma, following)
    return y * levels[-1]
