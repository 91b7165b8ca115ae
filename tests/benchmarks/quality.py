"""Content kept and detail added: plain img2img, the paper, ours, and swapping the low band in afterwards."""

import matplotlib.pyplot as plt
import torch
from skimage.metrics import structural_similarity

from lib_nc import calibrate_noise
from lib_nc.demo import measures, pictures
from lib_nc.settings import CUTOFF
from tests import exact

from .features import Features
from .report import ratio, shown, table
from .runs import SAMPLERS, img2img

STRENGTHS = (0.3, 0.5, 0.7)
EVERY_STRENGTH = [tenths / 10 for tenths in range(1, 11)]
METHODS = {"plain": "Plain img2img", "paper": "Paper, 3 calls", "ours": "Ours, 1 call", "swap": "Low band swapped in"}


def per_picture(measure, results, *args):
    return torch.stack([measure(x, *args) for x in results]).mean(0)


def drift(runs, results):
    return per_picture(measures.drift, results, runs.reference, CUTOFF.default)


def energy(results):
    return per_picture(measures.high_band_energy, results, CUTOFF.default)


def contrast(x):
    return x.flatten(1).std(1)


def ssim(x, originals):
    pairs = zip(x.numpy(), originals.numpy(), strict=True)
    return torch.tensor([structural_similarity(a, b, data_range=2, channel_axis=0) for a, b in pairs])


def against_the_paper(runs, seeds, **settings):
    rows = []
    for sampler in SAMPLERS:
        for strength in STRENGTHS:
            plain, paper = (runs(method, sampler, strength, seeds) for method in ("plain", "paper"))
            ours = runs("ours", sampler, strength, seeds, **settings)
            drifts = [drift(runs, x) for x in (plain, paper, ours)]
            contrasts = [per_picture(contrast, x).mean() / contrast(runs.sharp).mean() for x in (paper, ours)]
            figures = [shown(ratio(drifts[2], drifts[1])), shown(ratio(energy(ours), energy(plain)))]
            triple, pair = (" / ".join(f"{v.mean():.2f}" for v in values) for values in (drifts, contrasts))
            rows.append([sampler, strength, triple, *figures, pair])
    header = ["Drift: plain / paper / ours", "Our drift over the paper's", "Our detail over plain's"]
    table(f"Against the paper {settings or ''}", ["Sampler", "Strength", *header, "Contrast: paper / ours"], rows)


def against_cheap_tricks(runs, seeds):
    features, sharp = Features(runs.sharp), runs.sharp

    def row(name, results):
        found = features.of(results)
        figures = [ratio(drift(runs, results)), ratio(energy(results), energy(sharp[None]))]
        figures += [ratio(per_picture(ssim, results, sharp)), ratio(features.distance(found)), features.kid(found)]
        return [name, *map(shown, figures)]

    noisy = (runs.reference + 0.1 * exact.randn(*sharp.shape)).clamp(-1, 1)
    rows = [row("The soft input", runs.reference[None]), row("The input plus noise", noisy[None])]
    rows += [row("Plain img2img, 0.1", torch.cat([runs("plain", sampler, 0.1, 1) for sampler in SAMPLERS]))]
    for strength in STRENGTHS:
        for method, name in METHODS.items():
            rows.append(row(f"{name}, {strength}", torch.cat([runs(method, s, strength, seeds) for s in SAMPLERS])))
    header = ["Method, strength", "Drift ↓", "Detail", "SSIM ↑", "DINOv2 distance ↓", "KID ↓"]
    table("Against the cheap tricks, samplers pooled", header, rows)


def plot(runs, seeds, path):
    figure, axes = plt.subplots(1, len(SAMPLERS), figsize=(11, 3.8), sharey=True, layout="constrained")
    for ax, sampler in zip(axes, SAMPLERS, strict=True):
        for (method, name), marker in zip(METHODS.items(), "os^D", strict=True):
            strengths = EVERY_STRENGTH if method == "plain" else STRENGTHS
            results = [runs(method, sampler, s, seeds if s in STRENGTHS else 1) for s in strengths]
            xs, x_errors = zip(*(ratio(drift(runs, x)) for x in results), strict=True)
            ys, y_errors = zip(*(ratio(energy(x), energy(runs.sharp[None])) for x in results), strict=True)
            ax.errorbar(xs, ys, y_errors, x_errors, marker=marker, markersize=4, elinewidth=0.5, label=name)
            for strength, x, y in zip(strengths, xs, ys, strict=True):
                ax.annotate(strength, (x, y), (3, 3), textcoords="offset points", fontsize=7)
        ax.set_xscale("symlog", linthresh=0.1)
        ax.set(title=sampler, xlabel="Drift (lower keeps more)", xlim=(-0.02, None))
    axes[0].set_ylabel("Detail (1 is the sharp original's)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def sheet(model, photos, path):
    """The methods side by side at 96 px, where the eye can judge them."""
    rows = []
    for photo in photos:
        sharp = pictures.shrink(photo, 96)
        reference = pictures.to_tensor(pictures.soften(sharp))
        noise = exact.randn(*reference.shape)
        plain, paper, ours = (img2img(model, m, "DPM++ 2M", 0.5, reference, noise) for m in ("plain", "paper", "ours"))
        swapped = plain + exact.low(reference - plain, CUTOFF.default)
        rows.append([x[0] for x in (reference, plain, paper, ours, swapped)])
    pictures.sheet(["Input (softened)", *METHODS.values()], rows, cell=192).save(path)


def timestep_start(runs):
    """DDIM as the hosts run it, 20 steps: noise of one timestep, sampling from the next lower. Where to calibrate?"""
    denoiser, rows = exact.on_schedule(runs.model, "VP"), []
    reference, noise = runs.reference, exact.randn(*runs.reference.shape)
    for first in (4, 8):
        noised_at, *levels = runs.model.sigmas[1 : 50 * first + 2 : 50].flip(0)
        (a, b), (lower_a, lower_b) = exact.weights("VP", noised_at), exact.weights("VP", levels[0])
        as_lower = (a * reference + b * noise - lower_a * reference) / lower_b  # the same latent, read one step lower
        starts = (
            a * reference + b * calibrate_noise(denoiser, reference, noise, noised_at, schedule="VP"),
            lower_a * reference + lower_b * calibrate_noise(denoiser, reference, as_lower, levels[0], schedule="VP"),
        )
        upper, lower = (drift(runs, exact.ddim(denoiser, x, levels).clamp(-1, 1)[None]) for x in starts)
        rows.append([50 * first + 1, f"{upper.mean():.2f}", f"{lower.mean():.2f}", shown(ratio(lower, upper))])
    table("Drift by where DDIM is calibrated", ["Noised at", "At that timestep", "One lower", "Ratio"], rows)
