"""Whether the default stays sound under guidance, with few steps and with many."""

from functools import partial
from itertools import product

import torch
from k_diffusion import sampling

from lib_nc import sample_calibrated
from tests import exact

from . import guided
from .report import table

SCALES, STARTS, STEPS, BATCH = (1.0, 7.5, 15.0), (1.6, 14.6), (4, 14, 150), 12
SAMPLERS = (sampling.sample_euler, sampling.sample_dpmpp_2m, sampling.sample_euler_ancestral)
FIRST_SEED = 10  # the method was designed on lower ones


def over_plain(model, reference, seed):
    """Each job's drift over plain img2img's."""
    noise = exact.randn(*reference.shape, seed=2000 + seed)

    def drift(start, steps, sampler, **settings):
        torch.manual_seed(3000 + seed)
        sigmas, quiet = sampling.get_sigmas_karras(steps, 0.03, start), partial(sampler, disable=True)
        return exact.drift(sample_calibrated(quiet, model, reference, noise, sigmas, **settings), reference).mean()

    return [drift(*job) / drift(*job, iterations=0, hold=0) for job in product(STARTS, STEPS, SAMPLERS)]


def run(seeds):
    trained, mixture = guided.train(guided.PromptedCrops), exact.Mixture(seed=FIRST_SEED)
    crops = guided.all_crops()[:, :, ::10, ::10].movedim(1, 3).flatten(0, 2)[::7][:BATCH]
    models = {
        "Tiny trained picture model": (partial(trained.guided, 0), crops),
        "Exact mixture of scenes": (mixture.guided, mixture.sample(BATCH)),
        "Exact Gaussian, narrowed by its prompt": (partial(exact.guided_gaussian, spread=0.7), mixture.sample(BATCH)),
    }
    rows = []
    for name, (model, reference) in models.items():
        each = [[over_plain(model(scale), reference, FIRST_SEED + seed) for seed in range(seeds)] for scale in SCALES]
        rows.append([name, *(f"{jobs.median():.2f} / {jobs.max():.2f}" for jobs in torch.tensor(each))])
    table("Drift over plain img2img's: median job / worst job", ["Model", *(f"CFG {s:g}" for s in SCALES)], rows)
