"""Calibration around an unchanged sampler, with the correction held through the first steps.

A sampler that is given `D(x + a·c) − c` follows the path that it would take from `x + a·c`, less the offset c. So
the offset can grow at any call, from estimates that the sampler needs anyway, and is added back at the end.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ..settings import CUTOFF, HOLD, ITERATIONS
from .calibration import Iteration, Target, check_inputs
from .guards import NoiseGuard, OvershootGuard, RelapseGuard, stalled
from .proxy import ModelProxy
from .schedule import ROUNDING, Schedule, read_level, step_at
from .spectrum import band_edge

# The held correction fades out over this share of the band: a hard edge, applied late, leaves ripples.
TAPER = 0.2
# The first held step aims at a reference whose band is raised by this much at the cutoff, the last at the reference
# itself. Held to a soft picture throughout, the model concludes that there is little detail to add.
EMPHASIS = 0.7
# The layout is open for this share of the steps. However short a hold is, guidance is watched for that long, and a
# picture that is released sooner is kept from straying.
WATCHED = 0.5
# Where sigma falls by this factor in one call, as at the end of a uniform schedule, multistep samplers extrapolate far
# past the last estimate. We take that back in the low band.
LEAP = 4


class Correction:
    """The state of one calibrated sampling run over the falling noise levels `sigmas`.

    On a fast GPU, an operation on a latent costs little more than its launch. So levels are plain numbers, and a call
    with nothing to correct only moves its input and its output.
    """

    # For each batch item, from the first call on:
    first_residual: Tensor
    residual: Tensor
    """What the last corrected estimate lacked."""
    forced: Tensor
    """Guidance has carried an estimate past any real picture."""
    overshot: Tensor
    """The iterations have done more harm than good."""
    stalled: Tensor
    """The iterations got nowhere, and there is no hold to make up for it."""
    _last_sigma: float
    _last_answer: Tensor

    def __init__(
        self, target: Target, schedule: Schedule, sigmas: Sequence[float], iterations: int, hold: float
    ) -> None:
        self.target, self.schedule, self.sigmas = target, schedule, sigmas
        # Entered around each model call that the sampler did not ask for.
        self.extra_call: Callable[[], AbstractContextManager[Any]] = nullcontext
        # Where flow starts from pure noise, the model cannot see the offset yet.
        blind = schedule is Schedule.FLOW and sigmas[0] >= 1 - ROUNDING
        self.iterations = 0 if blind or not target.cutoff else iterations
        self.held_steps = math.floor(hold * (len(sigmas) - 1) + 1e-6) if target.cutoff else 0
        self._watched_steps = max(self.held_steps, WATCHED * (len(sigmas) - 1)) if self.held_steps else 0
        self.offset: Tensor | None = None
        self.relapse_guard: RelapseGuard | None = None
        self._noise_guard = NoiseGuard(target)
        self._overshoot_guard: OvershootGuard | None = None
        self._corrected_step = -1
        self._any_forced: bool | None = None

    @property
    def idle(self) -> bool:
        return not self.iterations and not self.held_steps

    def denoise(self, model: Callable[[Tensor], Tensor], x: Tensor, sigma: float) -> Tensor:
        """Answer one call of the sampler. `model(y)` returns x0 for the latent y at the level `sigma`."""
        a, b = self.schedule.weights(sigma)
        if x.shape != self.target.reference.shape:  # some samplers slip in calls at another resolution
            if self.offset is None:
                return model(x)
            offset = torch.nn.functional.interpolate(self.offset, x.shape[2:], mode="area")
            return (model(torch.add(x, offset, alpha=a).to(x.dtype)) - offset).to(x.dtype)
        if self.offset is None:
            offset, estimate = self._iterate(model, x, a, b)
            asked = torch.add(x, offset, alpha=a)
        else:
            offset = self.offset
            if self.held_steps and self._last_sigma > LEAP * sigma:
                band, excess = self._noise_guard.excess(x, self._last_answer, a, b)
                offset = torch.addcmul(offset, excess, band, value=-1 / a)
            asked = torch.add(x, offset, alpha=a)
            estimate = model(asked.to(x.dtype))

        self.offset, step = offset, step_at(self.sigmas, sigma)
        if step < self._watched_steps or self._forced_to_the_end():
            estimate = self._without_excess(estimate, asked, a, b, step)
        if step != self._corrected_step:
            self._corrected_step = step
            if step < self.held_steps:
                self.offset = offset + self._held(estimate, step)
            elif self._overshoot_guard or self.relapse_guard or self._forced_to_the_end():
                self.offset = offset + self._held_late(estimate)
        self._last_sigma, self._last_answer = sigma, (estimate - offset).to(x.dtype)
        return self._last_answer

    def finish(self, result: Tensor) -> Tensor:
        if self.offset is None:
            return result
        a, _ = self.schedule.weights(self.sigmas[-1])
        return torch.add(result, self.offset, alpha=a).to(result.dtype)

    def _iterate(self, model: Callable[[Tensor], Tensor], x: Tensor, a: float, b: float) -> tuple[Tensor, Tensor]:
        """Run the paper's iterations. The sampler's own first call checks the last of them for free."""
        with self.extra_call() if self.iterations else nullcontext():
            search = Iteration(self.target, model(x.clone()))
        self.forced = self._noise_guard.excess(x, search.estimate, a, b)[1] > 0
        self.overshot = self.stalled = torch.zeros_like(self.forced)
        search.stride.masked_fill_(self.forced, 0)  # following such an estimate would only feed the guidance
        for remaining in reversed(range(self.iterations)):
            with self.extra_call() if remaining else nullcontext():
                search.advance(lambda offset: model(torch.add(x, offset, alpha=a).to(x.dtype)))
        search.check()
        self.first_residual, self.residual = search.first_residual, search.residual
        if not self.held_steps:
            self.stalled = stalled(search) & ~self.forced
        if self.iterations > (1 if self.held_steps else 0):  # a hold takes back what a single one overshoots
            self._overshoot_guard = OvershootGuard(search)
        if self.held_steps < self._watched_steps:
            self.relapse_guard = RelapseGuard(search)
        return search.offset, search.estimate

    def _without_excess(self, estimate: Tensor, asked: Tensor, a: float, b: float, step: int) -> Tensor:
        """Cut from the held items' estimate what guidance has added beyond any real picture."""
        band, excess = self._noise_guard.excess(asked, estimate, a, b)
        if step < self._watched_steps:
            self.forced, self._any_forced = self.forced.logical_or(excess), None
        else:
            excess *= self.forced
        return torch.addcmul(estimate, excess, band, value=1 / a) if a > ROUNDING else estimate

    def _forced_to_the_end(self) -> bool:
        """A forced item is held to the end: let go late, it would have no steps left to recover in."""
        if self._any_forced is None:
            self._any_forced = bool(self.held_steps and self.forced.any())
        return self._any_forced

    def _held(self, estimate: Tensor, step: int) -> Tensor:
        if steps_left := self.held_steps - 1 - step:
            estimate = torch.sub(estimate, self._edge, alpha=EMPHASIS * steps_left / (self.held_steps - 1))
        self.residual = self.target.residual(estimate, TAPER)
        return self.residual

    def _held_late(self, estimate: Tensor) -> Tensor:
        """After the hold, only the items that a guard has caught are corrected."""
        if self._overshoot_guard:
            self.overshot = self.overshot | self._overshoot_guard.overshot(self.target.residual(estimate))
        held = self.overshot | (self.forced if self.held_steps else self.stalled)
        residual = self.target.residual(estimate, TAPER)
        self.residual = torch.where(held, residual, self.residual)
        return torch.where(held, 1, self.relapse_guard.excess(residual) if self.relapse_guard else 0) * residual

    @cached_property
    def _edge(self) -> Tensor:
        return band_edge(self.target.reference, self.target.cutoff)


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
    levels = sigmas.tolist()
    check_inputs(reference, noise, levels, kind)
    target = Target(reference, CUTOFF.parse(cutoff), mask)
    iterations, hold = ITERATIONS.parse(iterations), HOLD.parse(hold)
    if len(sigmas) < 2:
        return reference.clone()

    correction = Correction(target, kind, levels, iterations, hold)
    start = kind.mix(reference, noise, levels[0])
    if correction.idle:
        return sampler(denoiser, start, sigmas)

    def call(x: Tensor, sigma: Tensor, **extra: Any) -> Tensor:
        return correction.denoise(lambda y: denoiser(y, sigma, **extra), x, read_level(sigma))

    return correction.finish(sampler(ModelProxy(denoiser, call), start, sigmas))
