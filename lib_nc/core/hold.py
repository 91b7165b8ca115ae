"""Calibration around an unchanged sampler, with the input held through the first steps.

A sampler that is given `D(x + a·c) − c` follows the path that it would take from `x + a·c`, less the offset c. So
the noise can be calibrated at any call of the sampler, and the offset is added back at the end.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from .calibration import Iteration
from .schedule import ROUNDING, Schedule
from .target import Target

Model = Callable[[Tensor], Tensor]
# Where sigma falls by this factor in one call, as at the end of a uniform schedule, multistep samplers extrapolate far
# past their last estimate. They would take the end of the hold for a trend.
LEAP = 4


class Correction:
    """One calibrated run from `noise` over the falling noise levels `sigmas`.

    The hold mends each estimate and feeds nothing back, so no guidance and no number of steps can make it diverge.
    """

    def __init__(
        self, target: Target, schedule: Schedule, noise: Tensor, sigmas: Sequence[float], iterations: int, hold: float
    ) -> None:
        self.target, self.schedule, self.noise, self.sigmas = target, schedule, noise, sigmas
        # Entered around each model call that the sampler did not ask for.
        self.extra_call: Callable[[], AbstractContextManager[Any]] = nullcontext
        # Where flow starts from pure noise, the model cannot see the offset yet.
        blind = schedule is Schedule.FLOW and sigmas[0] >= 1 - ROUNDING
        self.iterations = 0 if blind or not target.cutoff else iterations
        self.held_steps = math.ceil(round(hold * (len(sigmas) - 1), 6)) if target.cutoff else 0
        if schedule is Schedule.FLOW and self.held_steps:  # a shift crowds the steps into the high levels
            self.held_steps = max(self.held_steps, sum(s > (1 - hold) * sigmas[0] + ROUNDING for s in sigmas[:-1]))
        # A little above the first free step, since a level may have been through half precision.
        self.release = sigmas[held] ** 0.75 * sigmas[held - 1] ** 0.25 if (held := self.held_steps) else math.inf
        self.offset: Tensor | None = None
        self._last: tuple[float, Tensor]  # the level and the answer of the call before
        self._handover: Tensor | None = None  # the paper's update of the noise, from the last held estimate
        self._released = False
        self._churn = 1.0  # s_churn raises every step's level by one factor

    @property
    def idle(self) -> bool:
        return not self.iterations and not self.held_steps

    def denoise(self, model: Model, x: Tensor, sigma: float) -> Tensor:
        """Answer one call of the sampler. `model(y)` returns x0 for the latent y at the level `sigma`."""
        a, b = self.schedule.weights(sigma)

        def estimate_at(offset: Tensor) -> Tensor:
            return model(torch.add(x, offset, alpha=a).to(x.dtype))

        if x.shape != self.noise.shape:  # some samplers slip in calls at another resolution
            offset = x.new_zeros(()) if self.offset is None else interpolate(self.offset, x.shape[2:], mode="area")
            return (estimate_at(offset) - offset).to(x.dtype)
        if self.offset is None:
            self._churn = max(sigma / self.sigmas[0], 1)
            self.release *= self._churn
            self.offset, estimate = self._iterate(estimate_at)
        else:
            self.offset = self.offset + self._steering(x, sigma)
            estimate = estimate_at(self.offset)
        if sigma > self.release:
            residual = self.target.residual(estimate)
            estimate, self._handover = estimate + residual, a / b * residual
        self._last = sigma, (estimate - self.offset).to(x.dtype)
        return self._last[1]

    def finish(self, result: Tensor) -> Tensor:
        if self.offset is None:
            return result
        sigma = self.sigmas[-1]
        a, _ = self.schedule.weights(sigma)
        finished = torch.add(result, self.offset + self._steering(result, sigma), alpha=a)
        # A held band is so smooth that an adaptive solver may stride past the last levels, and only guess its end.
        if self.held_steps and not sigma and self._last[0] > LEAP * self.sigmas[-2]:
            finished = finished + self.target.residual(finished)
        return finished.to(result.dtype)

    def _iterate(self, estimate_at: Model) -> tuple[Tensor, Tensor]:
        """Run the paper's iterations. The sampler's own first call checks the last of them for free."""
        with self.extra_call() if self.iterations else nullcontext():
            search = Iteration(self.target, estimate_at(self.noise.new_zeros(())))
        for remaining in reversed(range(self.iterations)):
            with self.extra_call() if remaining else nullcontext():
                search.advance(estimate_at)
        search.check()
        return search.offset, search.estimate

    def _steering(self, x: Tensor, sigma: float) -> Tensor | float:
        """How the offset changes before a call: after a leap, and when the hold hands over to the model."""
        (a, b), (last_sigma, last_answer) = self.schedule.weights(sigma), self._last
        handover = None
        if sigma <= self.release and not self._released:  # only once, though adaptive samplers go back and forth
            handover, self._released = self._handover, True
        on_schedule = any(
            math.isclose(sigma, by * level, rel_tol=0.01) for level in self.sigmas for by in (1, self._churn)
        )
        if self.held_steps and on_schedule and last_sigma > LEAP * sigma > 0:
            implied = self.target.band(x - a * last_answer) / b
            return b / a * (self._as_noise(implied) - implied)
        return 0 if handover is None else b / a * self._as_noise(handover)

    def _as_noise(self, change: Tensor) -> Tensor:
        """Cut `change` down to the strength that the noise has in the held band. Guidance can ask for far more."""
        limit = self.target.norm(self.target.band(self.noise))
        return change * (limit / self.target.norm(change).clamp(min=ROUNDING)).clamp(max=1)
