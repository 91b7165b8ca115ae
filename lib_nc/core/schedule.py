"""Noise levels: how a latent and noise are mixed, `x = a·x0 + b·ε`."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import TypeVar

import torch
from torch import Tensor

from ..setting_types import Setting

Level = TypeVar("Level", float, Tensor)
# A sampler's level has been through float32 arithmetic, and may be this much above the entry that it came from.
ROUNDING = 1e-4


class Schedule(str, Enum):
    """In VE and VP, sigma is k-diffusion's, the ratio b/a. In flow it is the time from 0 to 1."""

    VE = "VE"
    VP = "VP"
    FLOW = "flow"

    @classmethod
    def named(cls, name: str) -> Schedule:
        if isinstance(name, cls):
            return name
        return cls(Setting("schedule", "Schedule", "VE", choices=tuple(kind.value for kind in cls)).parse(name))

    def weights(self, sigma: Level) -> tuple[Level, Level]:
        """Return (a, b), the weights of the clean latent and of the noise."""
        if self is Schedule.VE:
            return sigma**0, sigma
        if self is Schedule.FLOW:
            return 1 - sigma, sigma
        a = (1 + sigma**2) ** -0.5
        return a, a * sigma

    def mix(self, latent: Tensor, noise: Tensor, sigma: Level) -> Tensor:
        a, b = self.weights(sigma)
        dtype = working_dtype(noise)
        return (a * latent.to(dtype) + b * noise.to(dtype)).to(noise.dtype)


def read_level(level: Tensor) -> float:
    """The level of a sampler's call, which is the same for every batch item. This waits for the device."""
    return float(level.flatten()[0])


def step_at(sigmas: Sequence[float], sigma: float) -> int:
    """The step of a run over `sigmas` that a call at `sigma` belongs to. Samplers make any number of calls in one."""
    return sum(level >= sigma * (1 - ROUNDING) for level in sigmas[1:])


def working_dtype(x: Tensor) -> torch.dtype:
    """Half precision is too coarse for spectra and for sums of small corrections."""
    return torch.float64 if x.dtype == torch.float64 else torch.float32
