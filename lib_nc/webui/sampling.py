"""One call of the host's sampler function, read in the core's terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from modules import shared
from torch import Tensor

from ..core.schedule import Schedule, working_dtype


@dataclass
class SamplerCall:
    p: Any
    sampler: Any
    func: Callable[..., Tensor]
    model: Any
    """The host's CFG denoiser."""
    x: Tensor
    """The latent that the host would start from."""
    options: dict[str, Any]
    latent: Any
    """The clean latent that the host mixed into `x`; None in txt2img."""
    noise: Tensor

    def run(self, model: Any = None, x: Tensor | None = None) -> Tensor:
        return self.func(self.model if model is None else model, self.x if x is None else x, **self.options)

    @property
    def by_timestep(self) -> bool:
        """DDIM, PLMS and UniPC work on VP latents, and their model takes a timestep and returns noise."""
        return "timesteps" in self.options

    @cached_property
    def model_sigmas(self) -> Tensor:
        """The model's sigma at each timestep, on the CPU. It is read now because AnimateDiff swaps the schedule."""
        if self.by_timestep:
            alphas = self.model.inner_model.inner_model.alphas_cumprod.cpu().float()
            return ((1 - alphas) / alphas).sqrt()
        return self.model.inner_model.sigmas.cpu()

    def sigma(self, level: float) -> float:
        """The sigma that the sampler means when it calls its model with `level`."""
        if not self.by_timestep:
            return level
        return float(self.model_sigmas[min(max(round(level), 0), len(self.model_sigmas) - 1)])

    @cached_property
    def sigmas(self) -> list[float]:
        """The falling noise levels of this run, both ends included. Empty if the sampler does not tell them."""
        if self.by_timestep:
            return [self.sigma(timestep) for timestep in reversed(self.options["timesteps"].tolist())]
        if "sigma_max" in self.options and "sigmas" not in self.options:  # DPM fast and adaptive choose their own
            first, last = (math.log10(self.options[end]) for end in ("sigma_max", "sigma_min"))
            return torch.logspace(first, last, self.model.steps + 1).tolist()
        return self.options.get("sigmas", self.options.get("sigma_sched", torch.empty(0))).tolist()

    def to_estimate(self, output: Tensor, x: Tensor, sigma: float) -> Tensor:
        """Turn the host's model output for `x` into x0."""
        if not self.by_timestep:
            return output
        a, b = Schedule.VP.weights(sigma)
        return torch.sub(x.to(working_dtype(x)), output, alpha=b) / a

    def to_output(self, estimate: Tensor, x: Tensor, sigma: float) -> Tensor:
        """Turn x0 into what the host's sampler expects of its model."""
        if not self.by_timestep:
            return estimate
        a, b = Schedule.VP.weights(sigma)
        return (torch.sub(x.to(working_dtype(x)), estimate, alpha=a) / b).to(x.dtype)

    @contextmanager
    def unnoticed(self, share: float | None) -> Iterator[None]:
        """Make a model call now or as if at `share` of the run, and leave counters and random streams as they were."""
        counters = self.model.step, shared.state.sampling_step
        # Prompt editing and AnimateDiff's context windows follow the first counter, ControlNet's range the second.
        if share is not None:
            self.model.step = int(share * self.model.total_steps)
            shared.state.sampling_step = int(share * shared.state.sampling_steps)
        try:
            with torch.random.fork_rng([self.x.device] if self.x.is_cuda else []):
                yield
        finally:
            self.model.step, shared.state.sampling_step = counters
