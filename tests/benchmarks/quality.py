"""Whether shapes are kept, on the trained pixel model, where a colour fix cannot bring them back."""

import torch
from PIL import Image, ImageOps
from skimage.metrics import structural_similarity

from lib_nc.demo import measures, pictures
from lib_nc.settings import CUTOFF
from tests import latent

from . import rivals
from .features import Features
from .report import ratio, shown, table
from .runs import img2img

SIDE, PHOTOS, BATCH = 32, 96, 16
# Less than the cutoff removes, as much, and more.
SOFTENED = (1.33, 2, 3)
JOBS = (("DDIM", 0.3), ("DPM++ 2M", 0.5), ("Euler a", 0.7))
# Five levels at Stable Diffusion's 8 pixels for each point of the latent.
WAVELET_LEVELS = 2
METHODS = {
    "plain": "Plain img2img",
    "paper": "The paper",
    "wavelet": "Wavelet colour fix",
    "colorfix": "tile_colorfix",
    "colorfix sharp": "tile_colorfix+sharp",
    "ours": "Noise Calibration",
    "as a latent": "Brightness held only",
}


def results(model, reference, sampler, strength):
    found = {}
    for method in METHODS:
        if method == "wavelet":
            found[method] = rivals.wavelet_fix(found["plain"], reference, WAVELET_LEVELS)
            continue
        torch.manual_seed(0)  # the ancestral sampler's noise too is the same for every method
        batches = zip(reference.split(BATCH), torch.randn(reference.shape).split(BATCH), strict=True)
        found[method] = torch.cat([img2img(model, method, sampler, strength, *pair) for pair in batches]).clamp(-1, 1)
    return found


def ssim(x, originals):
    pairs = zip(x.numpy(), originals.numpy(), strict=True)
    return torch.tensor([structural_similarity(a, b, data_range=2, channel_axis=0) for a, b in pairs])


def run(model, photos):
    originals = [ImageOps.fit(photo, (SIDE, SIDE), Image.Resampling.LANCZOS) for photo in photos[:PHOTOS]]
    kinds, sharp = torch.arange(len(originals)) % len(SOFTENED), pictures.to_tensor(*originals)
    reference = pictures.to_tensor(*map(latent.softened, originals, (SOFTENED[kind] for kind in kinds)))
    features, full = Features(sharp), measures.high_band_energy(sharp, CUTOFF.default)

    def row(name, runs):
        found, likeness = features.of(runs), torch.stack([ssim(x, sharp) for x in runs]).mean(0)
        detail = torch.stack([measures.high_band_energy(x, CUTOFF.default) for x in runs]).mean(0)
        figures = [ratio(detail, full), ratio(likeness), ratio(features.distance(found)), features.kid(found)]
        by_softness = " / ".join(f"{likeness[kinds == kind].mean():.2f}" for kind in range(len(SOFTENED)))
        return [name, *map(shown, figures), by_softness, " / ".join(f"{ssim(x, sharp).mean():.2f}" for x in runs)]

    jobs = [results(model, reference, *job) for job in JOBS]
    rows = [row(name, torch.stack([job[method] for job in jobs])) for method, name in METHODS.items()]
    header = ["Method", "Detail", "SSIM ↑", "DINOv2 distance ↓", "KID ↓", "SSIM by softness", "SSIM by job"]
    table("The trained pixel model", header, [row("The soft input", reference[None]), *rows])


def sheet(model, photos, path):
    """The methods side by side at 96 px, where the eye can judge them."""
    reference = pictures.to_tensor(*(pictures.soften(ImageOps.fit(photo, (96, 96))) for photo in photos))
    found = results(model, reference, "DPM++ 2M", 0.5)
    shown_methods = ("plain", "paper", "wavelet", "colorfix", "ours")
    rows = list(zip(reference, *(found[method] for method in shown_methods), strict=True))
    pictures.sheet(["Input", *(METHODS[method] for method in shown_methods)], rows, cell=176).save(path)
