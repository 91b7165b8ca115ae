"""Under guidance, how often a calibrated picture ends farther from its input than plain img2img's."""

from functools import partial, partialmethod
from itertools import product

import torch
from k_diffusion import sampling

from lib_nc import sample_calibrated
from lib_nc.settings import PAPER_CALIBRATION
from tests import exact

from .report import table

SETTINGS = {
    "The default": {},
    "Paper": PAPER_CALIBRATION,
    "1 iteration, hold 0": {"iterations": 1, "hold": 0},
    "10 iterations, hold 0": {"iterations": 10, "hold": 0},
    "1 iteration, hold 0.1": {"hold": 0.1},
    "1 iteration, hold 0.3": {"hold": 0.3},
    "1 iteration, hold 0.5": {"hold": 0.5},
    "0 iterations, hold 0.1": {"iterations": 0, "hold": 0.1},
    "10 iterations, hold 0.1": {"iterations": 10, "hold": 0.1},
}
SCALES, STARTS, BATCH = (1.0, 2.0, 4.0, 7.5, 15.0), (0.8, 2, 5, 14.6), 12
SAMPLERS = (sampling.sample_euler, sampling.sample_dpmpp_2m, sampling.sample_euler_ancestral)
ROUNDING = 1.001
FIRST_SEED = 10  # the guards were set on lower ones


class Batch:
    """One seed's pictures, the mixture that they come from, and their noise."""

    def __init__(self, seed):
        self.seed, self.mixture = seed, exact.Mixture(seed=seed)
        self.reference = self.mixture.sample(BATCH, seed)
        self.noise = exact.randn(*self.reference.shape, seed=2000 + seed)

    def calibrated(self, model, start, sampler, noise=None, **settings):
        """Each picture's drift."""
        torch.manual_seed(3000 + self.seed)
        noise, sigmas = self.noise if noise is None else noise, sampling.get_sigmas_karras(14, 0.03, start)
        result = sample_calibrated(partial(sampler, disable=True), model, self.reference, noise, sigmas, **settings)
        return exact.drift(result, self.reference)

    plain = partialmethod(calibrated, iterations=0, hold=0)

    def unguarded(self, model, start, sampler):
        steps = PAPER_CALIBRATION["iterations"], PAPER_CALIBRATION["cutoff"]
        noise = exact.paper_calibration(model, self.reference, self.noise, 1, start, start, *steps)
        return self.plain(model, start, sampler, noise)


def drifts(seed):
    """Each picture's drift, as [jobs, plain and then each row, pictures]."""
    batch = Batch(seed)
    kinds = (batch.mixture.guided, *(partial(exact.guided_gaussian, spread=spread) for spread in (0.7, 1.4)))
    methods = (batch.plain, batch.unguarded, *(partial(batch.calibrated, **row) for row in SETTINGS.values()))
    jobs = product((kind(scale) for kind in kinds for scale in SCALES), STARTS, SAMPLERS)
    return torch.stack([torch.stack([method(*given) for method in methods]) for given in jobs])


def run(seeds):
    plain, *calibrated = torch.cat([drifts(FIRST_SEED + seed) for seed in range(seeds)]).unbind(1)
    rows = []
    for name, ours in zip(["The paper's algorithm, unguarded", *SETTINGS], calibrated, strict=True):
        ratios = (ours.mean(1) / plain.mean(1), ours / plain)
        rows.append([name, *(cell for r in ratios for cell in (int((r > ROUNDING).sum()), f"{r.max():.2f}"))])
    header = [f"Jobs worse, of {len(plain)}", "Worst job", f"Pictures worse, of {plain.numel()}", "Worst picture"]
    table("Drift over plain img2img's, exact guided models", ["Settings", *header], rows)
