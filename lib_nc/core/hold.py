"""Calibration around an unchanged sampler, with the correction held through the first steps.

A sampler that is given `D(x + a·c) − c` follows the path that it would take from `x + a·c`, less the offset c. So
the offset can grow at any call, from estimates that the sampler needs anyway, and is added back at the end.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from ..settings import CUTOFF, HOLD, ITERATIONS
from .calibration import Iteration, Target, check_inputs, item_mean
from .proxy import ModelProxy
from .schedule import Schedule, per_item
from .spectrum import band_edge

# The held correction fades out over this share of the band: a hard edge, applied late, leaves ripples.
TAPER = 0.2
# The first held step aims at a reference whose band is raised by this much at the cutoff, the last at the reference
# itself. Held to a soft picture throughout, the model concludes that there is little detail to add.
EMPHASIS = 0.7
# Low-band noise this many times too strong is guidance's doing. Calibration alone reaches about 1.1.
NOISE_LIMIT = 1.5


class Correction:
    """The state of one calibrated sampling run over the falling noise levels `sigmas`."""

    # For each batch item, from the first call on:
    first_mismatch: Tensor
    mismatch: Tensor
    forced: Tensor

    def __init__(self, target: Target, schedule: Schedule, sigmas: Tensor, iterations: int, hold: float) -> None:
        self.target, self.schedule = target, schedule
        # Entered around each model call that the sampler did not ask for.
        self.extra_call: Callable[[], AbstractContextManager[Any]] = nullcontext
        self.sigmas = per_item(sigmas, target.reference).flatten()
        # Where flow starts from pure noise, the model cannot see the offset yet.
        blind = schedule is Schedule.FLOW and bool(sigmas[0] >= 1)
        self.iterations = 0 if blind or not target.cutoff else iterations
        self.held_steps = math.floor(hold * (len(sigmas) - 1) + 1e-6) if target.cutoff else 0
        self.offset: Tensor | None = None
        self._noise_limit = NOISE_LIMIT * target.noise_ceiling()
        self._emphasis = EMPHASIS * band_edge(target.reference, target.cutoff) if self.held_steps > 1 else 0.0

    @property
    def idle(self) -> bool:
        return not self.iterations and not self.held_steps

    def denoise(self, model: Callable[[Tensor], Tensor], x: Tensor, sigma: Tensor) -> Tensor:
        """Answer one call of the sampler. `model(y)` returns x0 for the latent y at the level `sigma`."""
        a, b = self.schedule.weights(per_item(sigma, x))

        def estimate_at(offset: Tensor) -> Tensor:
            return model((x + a * offset).to(x.dtype))

        if x.shape != self.target.reference.shape:  # some samplers slip in calls at another resolution
            if self.offset is None:
                return model(x)
            offset = torch.nn.functional.interpolate(self.offset, x.shape[2:], mode="area")
            return (estimate_at(offset) - offset).to(x.dtype)
        if self.offset is None:
            offset, estimate = self._iterate(estimate_at, x, a, b)
        else:
            offset, estimate = self.offset, estimate_at(self.offset)
        self.offset = offset
        if self.held_steps:
            overshoot, forced = self._overshoot(x + a * (offset - estimate), b)
            self.forced = self.forced | forced
            held, due, earliness = self._timing(sigma)
            estimate = estimate + torch.where(held & (a > 0), overshoot / a, 0.0)
            residual = self.target.residual(estimate - earliness * self._emphasis, TAPER)
            self.mismatch = torch.where(due, item_mean(residual.square()), self.mismatch)
            self.offset = offset + torch.where(due, residual, 0.0)
        return (estimate - offset).to(x.dtype)

    def finish(self, result: Tensor) -> Tensor:
        if self.offset is None:
            return result
        a, _ = self.schedule.weights(self.sigmas[-1])
        return (result + a * self.offset).to(result.dtype)

    def _iterate(
        self, estimate_at: Callable[[Tensor], Tensor], x: Tensor, a: Tensor, b: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Run the paper's iterations. The sampler's own first call checks the last of them for free."""
        with self.extra_call() if self.iterations else nullcontext():
            search = Iteration(self.target, estimate_at(x.new_zeros(())))
        _, self.forced = self._overshoot(x - a * search.estimate, b)
        search.stride = torch.where(self.forced, 0.0, search.stride)  # following it would only feed the guidance
        for remaining in reversed(range(self.iterations)):
            with self.extra_call() if remaining else nullcontext():
                search.advance(estimate_at)
        search.check()
        self.first_mismatch, self.mismatch = search.first_mismatch, search.mismatch
        self._step = torch.full((), -1, device=x.device)
        return search.offset, search.estimate

    def _overshoot(self, implied_noise: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        """The part of an estimate's low-band noise that is too strong to be noise, and the items that have one.

        Strong guidance extrapolates far past any real picture. Correcting for all of that steers into still stronger
        guidance.
        """
        band = self.target.band(implied_noise)
        share = (b * self._noise_limit / item_mean(band.square()).sqrt()).clamp(max=1)
        forced = share < 1
        return torch.where(forced, (1 - share) * band, 0.0), forced

    def _timing(self, sigma: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Which items are held at this call, which get their step's one correction now, and how early it is (1 to 0).

        Steps are told by the noise level, because samplers make any number of calls in one. An item that guidance has
        forced is held to the end: let go late, it would have no steps left to recover in. All of it stays in tensors,
        so that a GPU is never waited for.
        """
        step = (self.sigmas[1:] >= sigma.max() * (1 - 1e-4)).sum()
        held = self.forced | (step < self.held_steps)
        due, self._step = held & (step != self._step), step
        last = self.held_steps - 1
        return held, due, (last - step).clamp(min=0) / max(last, 1)


@torch.no_grad()
def sample_calibrated(
    sampler: Callable[..., Tensor],
    denoiser: Callable[..., Tensor],
    reference: Tensor,
    noise: Tensor,
    sigmas: Tensor,
    *,
    iterations: int = ITERATIONS.default,
    cutoff: float = CUTOFF.default,
    hold: float = HOLD.default,
    schedule: str = "VE",
    mask: Tensor | None = None,
) -> Tensor:
    """Run calibrated img2img and return the final latent.

    `sampler(model, x, sigmas)` is any k-diffusion sampler; bind its other arguments with `functools.partial`.
    The correction goes on for the first `hold` share of the steps, at no extra model call; 0 is the paper's method.
    The other arguments are those of `calibrate_noise`.
    """
    kind, sigmas = Schedule.named(schedule), torch.as_tensor(sigmas)
    check_inputs(reference, noise, sigmas, kind)
    target = Target(reference, CUTOFF.parse(cutoff), mask)
    iterations, hold = ITERATIONS.parse(iterations), HOLD.parse(hold)
    if len(sigmas) < 2:
        return reference.clone()

    correction = Correction(target, kind, sigmas, iterations, hold)
    start = kind.mix(reference, noise, sigmas[0])
    if correction.idle:
        return sampler(denoiser, start, sigmas)

    def call(x: Tensor, sigma: Tensor, **extra: Any) -> Tensor:
        return correction.denoise(lambda y: denoiser(y, sigma, **extra), x, sigma)

    return correction.finish(sampler(ModelProxy(denoiser, call), start, sigmas))
