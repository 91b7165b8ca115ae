"""Exact Gaussian video models, and the starting noises that are compared on them."""

import torch
from k_diffusion import sampling
from torch.nn.functional import avg_pool2d, normalize

from lib_nc import freqprior_noise
from lib_nc.settings import FREQPRIOR, MIDDLE_TIMESTEP
from tests import exact

AXES = (0, 2, 3)
TABLE = exact.sd_sigmas(animatediff=True)
TOP, MIDDLE = float(TABLE[999]), float(TABLE[MIDDLE_TIMESTEP.default])
MEASURES = ["Low band", "Saturation", "Motion", "Flicker", "Variety", "Prompt"]
STEPS = 25
SIGMAS = torch.cat([TABLE[torch.linspace(999, 0, STEPS).long()], torch.zeros(1)])


def distance(frames, height, width):
    """The distance from zero frequency in units of the stop frequency, shaped like a video."""
    times = 2 * torch.fft.fftfreq(frames)[:, None, None, None]
    return torch.hypot(times, exact.radius(height, width)) / 0.25


def filtered(x, gain):
    return torch.fft.ifftn(torch.fft.fftn(x, dim=AXES) * gain, dim=AXES).real


class GaussianVideo:
    """Its lowest frequencies are far stronger than the noise at sigma_max, so plain noise lacks them."""

    def __init__(self, shape=(16, 4, 16, 16), peak=20_000):
        self.shape, self.distance = shape, distance(shape[0], *shape[2:])
        self.power = 0.3 + peak / (1 + (2 * self.distance) ** 2) ** 3
        self.low_band = self.distance <= 0.5

    def __call__(self, x, sigma):
        return filtered(x, self.power / (self.power + float(sigma[0]) ** 2))

    def power_over_truth(self, x):
        """The low band's power and the high band's, each over the model's own."""
        ratio = (torch.fft.fftn(x, dim=AXES, norm="ortho").abs() ** 2).mean(1, keepdim=True) / self.power
        return torch.stack([ratio[self.low_band].mean(), ratio[self.distance > 2].mean()])


class PromptedVideo(GaussianVideo):
    """Gaussian videos around still scenes, of which a prompt names two. Its guided denoiser is exact."""

    prompts = range(5)

    def __init__(self):
        super().__init__(peak=2000)
        scenes = 2 * exact.low(exact.randn(2 * len(self.prompts), *self.shape[1:], seed=7), 0.3)
        self.scenes = scenes[:, None].expand(-1, *self.shape).unflatten(0, (-1, 2))
        self.spectra = torch.fft.fftn(self.scenes, dim=(2, 4, 5), norm="ortho")

    def real(self, prompt, count):
        moving = [filtered(torch.randn(self.shape), self.power.sqrt()) for _ in range(count)]
        return self.scenes[prompt, torch.arange(count) % 2] + torch.stack(moving)

    def guided(self, prompt, scale):
        def denoise(x, sigma):
            away = torch.fft.fftn(x, dim=AXES, norm="ortho") - self.spectra
            odds = -0.5 * ((away.real**2 + away.imag**2) / (self.power + sigma[0] ** 2)).sum((2, 3, 4, 5))
            weights = (1 - scale) * odds.flatten().softmax(0).view_as(odds)
            weights[prompt] += scale * odds[prompt].softmax(0)
            scene = torch.tensordot(weights, self.scenes[:, :, 0])
            return scene + self(x - scene, sigma)

        return denoise


def sample(model, noise, sampler=sampling.sample_euler):
    return sampler(model, noise * TOP, SIGMAS, disable=True)


def freeinit_noise(model, noise, generator, iterations=3):
    """FreeInit (arXiv 2312.07537): sample fully, diffuse back with the first noise, and renew the high band."""
    mask, start = 1 / (1 + distance(len(noise), *noise.shape[2:]) ** 8), noise
    for _ in range(iterations - 1):
        diffused = (sample(model, start) + TOP * noise) / (1 + TOP**2) ** 0.5
        start = filtered(diffused, mask) + filtered(torch.randn(noise.shape, generator=generator), 1 - mask)
    return start


def freqprior(preset, **changes):
    values = {key: value for key, value in FREQPRIOR.presets[preset].items() if key != MIDDLE_TIMESTEP.key} | changes
    return lambda model, noise, g: freqprior_noise(model, noise, TOP, MIDDLE, generator=g, model_sigmas=TABLE, **values)


STARTS = {
    "Plain": lambda model, noise, generator: noise,
    "FreeInit": freeinit_noise,
    "Paper": freqprior("Paper"),
    "Search steps 4": freqprior("Standard", search_steps=4),
    "Standard": freqprior("Standard"),
    "Search steps 2": freqprior("Standard", search_steps=2),
    "Quickest": freqprior("Quickest"),
}


def generate(model, shape, start, seed, sampler=sampling.sample_euler):
    return sample(model, start(model, exact.randn(*shape, seed=seed), exact.seeded(100_000 + seed)), sampler)


def rms(x):
    return x.flatten(1).square().mean(1).sqrt()


def measures(videos, real):
    """[videos, measures] for the videos of one prompt, whose real clips are `real`."""
    low = torch.stack([filtered(x, distance(len(x), *x.shape[2:]) <= 1) for x in videos])
    coarse = avg_pool2d(videos.flatten(0, 1), 4).unflatten(0, videos.shape[:2])
    likeness = normalize(videos.flatten(2), dim=2) @ normalize(real.flatten(0, 1).flatten(1), dim=1).T
    columns = [
        rms(low) ** 2,
        rms(videos - videos.mean(2, keepdim=True)),
        rms(coarse.unflatten(1, (-1, 4)).mean(2).diff(dim=1)),
        rms(coarse.diff(2, dim=1)),
        rms(videos - videos.roll(1, 0)),
        likeness.amax(2).mean(1),
    ]
    return torch.stack(columns, 1)


def model_part(denoiser, noise, **search):
    """What the model adds to the prior's low band: the prior, less that from a denoiser that returns zero."""
    with_model, without = (
        freqprior_noise(model, noise, TOP, MIDDLE, generator=exact.seeded(99), model_sigmas=TABLE, **search)
        for model in (denoiser, lambda x, _: torch.zeros_like(x))
    )
    return filtered(with_model - without, distance(len(noise), *noise.shape[2:]) <= 1)
