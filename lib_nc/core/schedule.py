"""Noise levels: how a latent and noise are mixed, `x = a·x0 + b·ε`."""

from __future__ import annotations

from enum import Enum

import torch
from torch import Tensor

from ..setting_types import Setting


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

    def weights(self, sigma: Tensor) -> tuple[Tensor, Tensor]:
        """Return (a, b), the weights of the clean latent and of the noise."""
        if self is Schedule.VE:
            return torch.ones_like(sigma), sigma
        if self is Schedule.FLOW:
            return 1 - sigma, sigma
        a = (1 + sigma**2).rsqrt()
        return a, a * sigma

    def mix(self, latent: Tensor, noise: Tensor, sigma: Tensor) -> Tensor:
        a, b = self.weights(per_item(sigma, latent))
        return (a * latent + b * noise).to(noise.dtype)


def working_dtype(x: Tensor) -> torch.dtype:
    """Half precision is too coarse for spectra and for sums of small corrections."""
    return torch.promote_types(x.dtype, torch.float32)


def per_item(value: Tensor | float, like: Tensor) -> Tensor:
    """Shape one value, or one for each batch item, so that it broadcasts over `like`."""
    return torch.as_tensor(value, dtype=working_dtype(like), device=like.device).reshape(-1, *[1] * (like.ndim - 1))
