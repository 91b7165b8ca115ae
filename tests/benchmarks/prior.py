"""FreqPrior: what it does to a video's spectrum, and how much the short search gives away."""

import torch
from k_diffusion import sampling

from tests import exact, video_model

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


def search_error(trained, seeds):
    mixture = exact.Mixture()
    models = {
        "Exact Gaussian video": (video_model.GaussianVideo(), (16, 4, 16, 16)),
        "Trained model, frame by frame": (trained, (8, 3, 32, 32)),
        "Exact mixture, CFG 1": (mixture.guided(1), (16, 4, 16, 16)),
        "Exact mixture, CFG 7.5": (mixture.guided(7.5), (16, 4, 16, 16)),
    }
    rows = []
    for name, (denoiser, shape) in models.items():
        errors = []
        for seed in range(seeds):
            noise = exact.randn(*shape, seed=seed)
            quick = video_model.model_part(denoiser, noise)
            thorough = [video_model.model_part(denoiser, noise, search_steps=16, solver=s) for s in ("DDIM", "Fast")]
            errors.append([100 * (quick - part).norm() / part.norm() for part in thorough])
        rows.append([name, *(f"{shown(ratio(column), 1)}%" for column in torch.tensor(errors).T)])
    table("Error of the 8-call search", ["Model", "Against the paper's 16 DDIM steps", "Against 16 fast steps"], rows)
