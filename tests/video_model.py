"""An exact Gaussian video model, and the starting noises that are compared on it."""

import torch

from lib_nc import freqprior_noise
from tests import exact

AXES = (0, 2, 3)
TABLE = exact.sd_sigmas(animatediff=True)
TOP, MIDDLE = float(TABLE[999]), float(TABLE[321])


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


def freeinit_noise(sample, noise, generator, iterations=3):
    """FreeInit (arXiv 2312.07537): sample fully, diffuse back with the first noise, and renew the high band."""
    mask, start = 1 / (1 + distance(len(noise), *noise.shape[2:]) ** 8), noise
    for _ in range(iterations - 1):
        diffused = (sample(start) + TOP * noise) / (1 + TOP**2) ** 0.5
        start = filtered(diffused, mask) + filtered(torch.randn(noise.shape, generator=generator), 1 - mask)
    return start


def compare_noises(model, sampler, seeds):
    """Each starting noise's output power over the truth, as [seeds, (low band, high band)]."""
    sigmas = torch.cat([TABLE[torch.linspace(999, 0, 25).long()], torch.zeros(1)])

    def sample(noise):
        return sampler(model, noise * TOP, sigmas, disable=True)

    paper = {"search_steps": 16, "solver": "DDIM", "model_sigmas": TABLE}
    starts = {
        "plain": lambda noise, _: noise,
        "FreeInit": lambda noise, generator: freeinit_noise(sample, noise, generator),
        "FreqPrior, paper": lambda noise, g: freqprior_noise(model, noise, TOP, MIDDLE, generator=g, **paper),
        "FreqPrior": lambda noise, generator: freqprior_noise(model, noise, TOP, MIDDLE, generator=generator),
    }

    def one(start, seed):
        torch.manual_seed(1000 + seed)
        return model.power_over_truth(sample(start(exact.randn(*model.shape, seed=seed), exact.seeded(500 + seed))))

    return {name: torch.stack([one(start, seed) for seed in range(seeds)]) for name, start in starts.items()}


def model_part(denoiser, noise, **search):
    """What the model adds to the prior's low band: the prior, less that from a denoiser that returns zero."""
    with_model, without = (
        freqprior_noise(model, noise, TOP, MIDDLE, generator=exact.seeded(99), model_sigmas=TABLE, **search)
        for model in (denoiser, lambda x, _: torch.zeros_like(x))
    )
    return filtered(with_model - without, distance(len(noise), *noise.shape[2:]) <= 1)
