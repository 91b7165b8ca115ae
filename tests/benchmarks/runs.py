"""img2img on the trained pixel model, by each method that the benchmark compares."""

from functools import partial

from k_diffusion import sampling

from lib_nc import sample_calibrated
from lib_nc.core.brightness import fit_brightness
from lib_nc.core.colours import colour_window, restore_colours
from lib_nc.core.hold import Correction
from lib_nc.core.img2img import run_sampler
from lib_nc.core.schedule import Schedule
from lib_nc.core.target import LatentTarget
from lib_nc.settings import CUTOFF, HOLD, ITERATIONS
from tests import exact

from . import rivals

FULL_STEPS = 20
# A pixel here stands for a latent's point. This is the closest that tile_colorfix can be set to follow.
VARIATION = 3
SAMPLERS = {
    "DPM++ 2M": (partial(sampling.sample_dpmpp_2m, disable=True), "VE"),
    "Euler a": (partial(sampling.sample_euler_ancestral, disable=True), "VE"),
    "DDIM": (exact.ddim, "VP"),
}


def schedule_for(model, sampler, strength):
    """As in a WebUI: `strength` of 20 steps, from Stable Diffusion's noise level at that share of its timesteps."""
    start, steps = float(exact.sd_sigmas()[round(999 * strength)]), round(FULL_STEPS * strength)
    if sampler == "DPM++ 2M":
        return sampling.get_sigmas_karras(steps, float(model.sigmas[0]), start)
    return model.even_sigmas(start, steps)


def img2img(model, method, sampler, strength, reference, noise):
    sigmas = schedule_for(model, sampler, strength)
    sample, schedule = SAMPLERS[sampler]
    denoiser, (a, b) = exact.on_schedule(model, schedule), exact.weights(schedule, sigmas[0])
    if method == "ours":
        return sample_calibrated(sample, denoiser, reference, noise, sigmas, schedule=schedule, decode=lambda x: x)
    if method == "as a latent":  # only brightness is held
        target = LatentTarget(reference, CUTOFF.default, brightness=fit_brightness(lambda x: x, reference))
        correction = Correction(target, Schedule(schedule), noise, sigmas.tolist(), ITERATIONS.default, HOLD.default)
        window = colour_window(1, CUTOFF.default, HOLD.default)
        return restore_colours(run_sampler(sample, denoiser, correction, sigmas), reference, window)
    if method == "paper":
        noise = rivals.paper_noise(denoiser, reference, noise, schedule, sigmas[0])
    if "colorfix" in method:
        denoiser = rivals.tile_colorfix(denoiser, reference, VARIATION, rivals.SHARPENING * ("sharp" in method))
    return sample(denoiser, a * reference + b * noise, sigmas)
