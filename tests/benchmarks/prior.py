"""FreqPrior: what it does to a video's spectrum, and how much the short search gives away."""

from functools import partial
from itertools import product

import torch
from k_diffusion import sampling

from tests import exact, video_model

from . import guided
from .report import ratio, shown, table

CALLS = {"plain": 0, "FreeInit": 50, "FreqPrior, paper": 32, "FreqPrior": 8}


def spectra():
    samplers = (sampling.sample_euler, sampling.sample_euler_ancestral)
    results = [video_model.compare_noises(video_model.GaussianVideo(), sampler, seeds=64) for sampler in samplers]
    rows = [
        [name, calls, *(shown(ratio(band)) for result in results for band in result[name].T)]
        for name, calls in CALLS.items()
    ]
    header = [f"{sampler}, {band} band" for sampler in ("Euler", "Euler a") for band in ("low", "high")]
    table("Output power over the truth, exact Gaussian video model", ["Starting noise", "Extra calls", *header], rows)


SEARCHES = {
    "8 DDIM calls": {"solver": "DDIM"},
    "The default, 8 calls": {},
    "12 calls": {"search_steps": 6},
    "16 calls": {"search_steps": 8},
}
MIXTURES = [(0.3, 4), (0.6, 12), (0.9, 8), (1.4, 4), (2.0, 8)]  # spread and scenes; none of them was tuned on


def search_error(trained, seeds):
    mixtures = [exact.Mixture(spread=spread, scenes=scenes, seed=100 + scenes) for spread, scenes in MIXTURES]
    models = {
        "Exact Gaussian video": ([video_model.GaussianVideo()], (16, 4, 16, 16)),
        "Trained model, frame by frame": ([trained], (8, 3, 32, 32)),
    }
    for scale in (1, 3, 7.5):
        models[f"Five exact mixtures, CFG {scale}"] = [m.guided(scale) for m in mixtures], (16, 4, 16, 16)
    for name, kind in (("picture", guided.PromptedCrops), ("video", guided.PromptedClips)):
        prompted = guided.train(kind)
        for scale in (1, 3, 7.5):
            prompts = [prompted.guided(prompt, scale) for prompt in range(guided.NO_PROMPT)]
            models[f"Tiny {name} model, five prompts, CFG {scale}"] = prompts, (16, 3, 16, 16)

    rows = []
    for name, (denoisers, shape) in models.items():
        errors = []
        for denoiser, seed in product(denoisers, range(seeds)):
            part = partial(video_model.model_part, denoiser, exact.randn(*shape, seed=seed))
            paper = part(search_steps=16, solver="DDIM")
            errors.append([100 * (part(**search) - paper).norm() / paper.norm() for search in SEARCHES.values()])
        rows.append([name, *(f"{shown(ratio(column), 1)}%" for column in torch.tensor(errors).T)])
    table("Error of the fast search against the paper's", ["Model", *SEARCHES], rows)
