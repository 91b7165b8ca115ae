"""FreqPrior (Yuan et al., arXiv 2502.03496): a starting noise that carries the low band of a draft video."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ..settings import COS_THETA, FILTER, PASSES, SEARCH_STEPS, SOLVER, SPATIAL_STOP, TEMPORAL_STOP
from .calibration import Denoiser, require_finite
from .schedule import working_dtype
from .solver import karras_levels, sample_partly, timestep_levels
from .spectrum import fft_device, video_mask

VIDEO_AXES = (0, 2, 3)


class _Refiner:
    """The paper's noise refinement for videos shaped like `noise`.

    Our masks are symmetric, so its four draws and six complex FFTs have the distribution of one draw and three real
    FFTs.
    """

    def __init__(self, noise: Tensor, cos_theta: float, filter: str, spatial_stop: float, temporal_stop: float) -> None:
        if noise.ndim != 4:
            raise ValueError(f"noise must be [frames, channels, height, width], not {list(noise.shape)}")
        self.size = tuple(noise.shape[axis] for axis in VIDEO_AXES)
        self.device, self.dtype = fft_device(noise.device), working_dtype(noise)
        stops = SPATIAL_STOP.parse(spatial_stop), TEMPORAL_STOP.parse(temporal_stop)
        mask = video_mask(self.size, FILTER.parse(filter), *stops, self.device, self.dtype)
        cos_theta = COS_THETA.parse(cos_theta)
        self.kept = math.sqrt(2 * cos_theta**2 / (1 + cos_theta**2)) * mask[:, None]
        self.renewed = (1 - self.kept**2).clamp(min=0).sqrt()

    def __call__(self, noise: Tensor, generator: torch.Generator) -> Tensor:
        fresh = torch.randn(noise.shape, generator=generator, device=generator.device, dtype=self.dtype)
        spectrum = torch.fft.rfftn(fresh.to(self.device), dim=VIDEO_AXES).mul_(self.renewed)
        del fresh
        spectrum += torch.fft.rfftn(noise.to(self.device).to(self.dtype), dim=VIDEO_AXES).mul_(self.kept)
        return torch.fft.irfftn(spectrum, s=self.size, dim=VIDEO_AXES).to(noise).contiguous()


@torch.no_grad()
def refine_noise(
    noise: Tensor,
    *,
    generator: torch.Generator,
    cos_theta: float = COS_THETA.default,
    filter: str = FILTER.default,
    spatial_stop: float = SPATIAL_STOP.default,
    temporal_stop: float = TEMPORAL_STOP.default,
) -> Tensor:
    """Keep the low band of `noise`, [frames, channels, height, width], and renew the rest from `generator`.

    Standard normal noise stays exactly standard normal. `generator` must not repeat the draw that made `noise`.
    """
    return _Refiner(noise, cos_theta, filter, spatial_stop, temporal_stop)(noise, generator)


@torch.no_grad()
def freqprior_noise(
    denoiser: Denoiser,
    noise: Tensor,
    sigma_max: Tensor | float,
    sigma_mid: Tensor | float,
    *,
    generator: torch.Generator,
    search_steps: int = SEARCH_STEPS.default,
    passes: int = PASSES.default,
    cos_theta: float = COS_THETA.default,
    filter: str = FILTER.default,
    spatial_stop: float = SPATIAL_STOP.default,
    temporal_stop: float = TEMPORAL_STOP.default,
    solver: str = SOLVER.default,
    model_sigmas: Tensor | None = None,
) -> Tensor:
    """Return the unit-variance noise to start sampling from, after `passes` × `search_steps` model calls.

    `denoiser(x, sigma)` returns x0 for a VE latent. Each pass samples from `sigma_max` down to `sigma_mid`, diffuses
    back with `noise` and refines the result as `refine_noise` does. The solver "Fast" is DPM++ 2M Karras. The
    paper's, "DDIM", spaces its steps by timestep, so it needs `model_sigmas`, the model's sigma at each timestep.
    """
    refine = _Refiner(noise, cos_theta, filter, spatial_stop, temporal_stop)
    top, middle, steps = float(sigma_max), float(sigma_mid), SEARCH_STEPS.parse(search_steps)
    if not 0 < middle < top < math.inf:
        raise ValueError(f"sigma_mid must lie between 0 and a finite sigma_max, not {middle:g} and {top:g}")
    passes, fast = PASSES.parse(passes), SOLVER.parse(solver) == "Fast"
    if fast:
        levels = karras_levels(top, middle, steps)
    elif model_sigmas is None:
        raise ValueError("The DDIM solver needs model_sigmas, the model's sigma at each timestep")
    else:
        levels = timestep_levels(top, middle, steps, model_sigmas)

    scale = math.sqrt(1 + top**2)  # from unit variance to the VE latent
    signal_left = (1 + middle**2) / scale**2
    prior = first = noise.to(refine.dtype)
    for _ in range(passes):
        prior = sample_partly(lambda x, s: denoiser(x.to(noise.dtype), s), prior * scale, levels, multistep=fast)
        prior = refine(prior / scale + math.sqrt(1 - signal_left) * first, generator)
    require_finite(prior, "FreqPrior's search")
    return prior.to(noise.dtype)
