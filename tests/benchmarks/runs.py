"""img2img on the trained model, by each method that the benchmark compares."""

import hashlib
from functools import partial

import torch
from k_diffusion import sampling

from lib_nc import sample_calibrated
from lib_nc.core.spectrum import low_pass
from lib_nc.demo import pictures
from lib_nc.settings import CUTOFF, PAPER_CALIBRATION
from tests import exact

FULL_STEPS = 20
BATCH = 16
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


def img2img(model, method, sampler, strength, reference, noise, **settings):
    sigmas = schedule_for(model, sampler, strength)
    sample, schedule = SAMPLERS[sampler]
    denoiser, (a, b) = exact.on_schedule(model, schedule), exact.weights(schedule, sigmas[0])
    if method == "ours":
        return sample_calibrated(sample, denoiser, reference, noise, sigmas, schedule=schedule, **settings)
    if method == "paper":
        paper = PAPER_CALIBRATION["iterations"], PAPER_CALIBRATION["cutoff"]
        noise = exact.paper_calibration(denoiser, reference, noise, a, b, sigmas[0], *paper)
    return sample(denoiser, a * reference + b * noise, sigmas)


class Runs:
    """Results as [seeds, pictures, 3, height, width]. Each is saved, so that `reuse` can resume or redraw."""

    def __init__(self, model, originals, folder, reuse):
        self.model, self.reuse, self.done = model, reuse, set()
        self.sharp = pictures.to_tensor(*originals)
        self.reference = pictures.to_tensor(*map(pictures.soften, originals))
        self.folder = folder / hashlib.sha256(self.sharp.numpy().tobytes()).hexdigest()[:12]
        self.folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, method, sampler, strength, seeds, **settings):
        if method == "swap":
            plain = self("plain", sampler, strength, seeds)
            return (plain + low_pass(self.reference - plain, CUTOFF.default)).clamp(-1, 1)
        return torch.stack([self._one(method, sampler, strength, seed, settings) for seed in range(seeds)])

    def _one(self, method, sampler, strength, seed, settings):
        path = self.folder / f"{'_'.join(map(str, (method, sampler, strength, seed, *settings.values())))}.pt"
        if path not in self.done and not (self.reuse and path.exists()):
            print("running", path.stem, flush=True)
            torch.manual_seed(seed)  # the ancestral sampler's noise too is the same for every method
            batches = zip(self.reference.split(BATCH), torch.randn(self.reference.shape).split(BATCH), strict=True)
            results = [img2img(self.model, method, sampler, strength, *batch, **settings) for batch in batches]
            torch.save(torch.cat(results).clamp(-1, 1), path)
        self.done.add(path)
        return torch.load(path)
