"""Noise Calibration (Yang et al., arXiv 2407.10285), for every schedule.

The paper's update is `ε ← ε + (a/b)·low(r − D(x))`, which moves x by `a·low(r − D(x))`. We track the sum of the
`low(...)` terms, the *offset*: the model is asked at `x + a·offset`, and nothing divides by a or b on the way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..settings import CUTOFF, ITERATIONS, PAPER_CALIBRATION
from .items import per_item
from .schedule import Schedule
from .target import Target

Denoiser = Callable[[Tensor, Tensor], Tensor]


def require_finite(x: Tensor, during: str) -> None:
    if not x.isfinite().all():
        raise FloatingPointError(f"The model returned NaN or infinity during {during}.")


class Iteration:
    """The paper's fixed-point iteration, guarded for each batch item.

    Guidance can raise the model's gain until the iteration diverges. An item whose mismatch grows goes back to its
    best offset and halves its stride; one whose mismatch falls follows the paper exactly.
    """

    def __init__(self, target: Target, estimate: Tensor) -> None:
        """Start from the model's `estimate` for the uncalibrated noise."""
        self.target = target
        self.estimate = estimate
        self.residual = target.residual(estimate)
        self.offset = torch.zeros_like(self.residual)
        self.mismatch = target.norm(self.residual)
        self.stride = torch.ones_like(self.mismatch)
        self._worst = self.mismatch

    def proposal(self) -> Tensor:
        return torch.addcmul(self.offset, self.stride, self.residual)

    def advance(self, estimate_at: Callable[[Tensor], Tensor]) -> None:
        """Try the next offset, at the cost of one model call, and keep it where it is better."""
        offset = self.proposal()
        estimate = estimate_at(offset)
        residual = self.target.residual(estimate)
        mismatch = self.target.norm(residual)
        better = mismatch <= self.mismatch
        self.offset = torch.where(better, offset, self.offset)
        self.estimate = torch.where(better, estimate, self.estimate)
        self.residual = torch.where(better, residual, self.residual)
        self.mismatch = torch.where(better, mismatch, self.mismatch)
        self.stride = torch.where(better, self.stride, self.stride / 2)
        self._worst = torch.maximum(self._worst, mismatch)

    def check(self) -> None:
        """Raise if any call gave NaN."""
        require_finite(self._worst, "Noise Calibration")


def check_inputs(reference: Tensor, noise: Tensor, sigmas: Sequence[float], schedule: Schedule) -> None:
    if not all(0 <= sigma < math.inf and schedule.weights(sigma)[0] >= 0 for sigma in sigmas):
        raise ValueError("sigma must be finite and at least 0, and for flow at most 1")
    if reference.shape != noise.shape or noise.ndim < 2:
        raise ValueError(
            f"reference and noise must share one shape [..., height, width], not {list(reference.shape)} "
            f"and {list(noise.shape)}"
        )


@torch.no_grad()
def calibrate_noise(
    denoiser: Denoiser,
    reference: Tensor,
    noise: Tensor,
    sigma: Tensor | float,
    *,
    iterations: int = PAPER_CALIBRATION["iterations"],
    cutoff: float = CUTOFF.default,
    schedule: str = "VE",
    mask: Tensor | None = None,
) -> Tensor:
    """Return noise for which the model's estimate at `sigma` has the low frequencies of `reference`.

    `denoiser(x, sigma)` returns x0, and is called `iterations` times with one sigma per batch item. `schedule` is
    "VE", "VP" or "flow". Only where `mask` is 1 is the noise calibrated; the mask protects nothing by itself.
    """
    iterations, kind = ITERATIONS.parse(iterations), Schedule.named(schedule)
    check_inputs(reference, noise, torch.as_tensor(sigma).flatten().tolist(), kind)
    target = Target(reference, CUTOFF.parse(cutoff), mask)
    if iterations == 0:
        return noise.clone()

    level = per_item(sigma, noise)
    a, b = kind.weights(level)
    x, sigmas = kind.mix(reference, noise, level), level.flatten().expand(len(noise))
    search = Iteration(target, denoiser(x, sigmas))
    for _ in range(iterations - 1):
        search.advance(lambda offset: denoiser((x + a * offset).to(x.dtype), sigmas))
    search.check()
    # No call is left to check the last step, so only items that never went wrong take it.
    offset = torch.where(search.stride == 1, search.proposal(), search.offset)
    return (noise + torch.where(b > 0, a / b, 0.0) * offset).to(noise.dtype)
