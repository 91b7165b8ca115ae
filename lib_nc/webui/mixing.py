"""Which schedule a run follows, proved against the latent that the host really starts from."""

from __future__ import annotations

from modules import shared
from torch import Tensor
from torch.nn.functional import cosine_similarity

from ..core.schedule import Schedule
from .job import StandDown
from .sampling import SamplerCall

# Relative error. Wide enough for bfloat16, and far below what another schedule or another noise gives.
TOLERANCE = 0.01
FOREIGN_START = "another extension, or this WebUI, makes the starting noise in its own way"


def model_is_flow() -> bool:
    model = shared.sd_model
    if not hasattr(model, "forge_objects"):
        return hasattr(model, "add_noise_to_latent")  # A1111's SD3
    network = model.forge_objects.unet.model
    levels = network.predictor if hasattr(network, "predictor") else network.model_sampling
    return float(levels.sigma_max) <= 1 + TOLERANCE  # a shifted schedule can round to just above 1


def _require_match(x: Tensor, expected: Tensor) -> None:
    if not (x.float() - expected).square().sum() <= TOLERANCE**2 * x.float().square().sum():
        raise StandDown(FOREIGN_START)


def img2img_schedule(call: SamplerCall) -> Schedule:
    if not call.latent.shape == call.noise.shape == call.x.shape:
        raise StandDown(FOREIGN_START)
    # Forge Neo's PiD takes its picture as a condition, and passes a copy of the noise for the latent.
    if cosine_similarity(call.latent.to(call.noise).float().flatten(), call.noise.float().flatten(), 0) > 1 - TOLERANCE:
        raise StandDown("this model starts from only noise, so there is no picture to keep")
    if not call.by_timestep:
        schedule, sigma = Schedule.FLOW if model_is_flow() else Schedule.VE, call.sigmas[0]
    elif model_is_flow():
        raise StandDown("this sampler does not suit this model. Choose another, such as Euler")
    else:  # the host adds the noise of the timestep above the first one that it denoises
        timesteps = call.options["timesteps"]
        schedule, sigma = Schedule.VP, call.sigma(float(2 * timesteps[-1] - timesteps[-2]))
    a, b = schedule.weights(sigma)
    extra_noise = shared.opts.img2img_extra_noise * (a if call.by_timestep else 1)
    _require_match(call.x, a * call.latent.to(call.x).float() + (b + extra_noise) * call.noise.float())
    return schedule


def txt2img_scale(call: SamplerCall) -> Tensor:
    """The factor by which the host scaled the noise: it depends on the sampler and on the settings."""
    if call.noise.shape != call.x.shape:
        raise StandDown(FOREIGN_START)
    scale = (call.x.float().square().sum() / call.noise.float().square().sum()).sqrt()
    _require_match(call.x, scale * call.noise)
    return scale
