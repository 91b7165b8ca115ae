"""Decoded pictures from the real VAEs, under a model that is steered to a known end."""

from functools import partial

import torch
from k_diffusion import sampling
from PIL import ImageOps

from lib_nc import sample_calibrated
from lib_nc.demo import pictures
from tests import exact, latent

from . import data, rivals
from .report import ratio, shown, table

SIDE, PHOTOS_EACH = 192, 6
SAMPLER, SIGMAS = partial(sampling.sample_dpmpp_2m, disable=True), sampling.get_sigmas_karras(12, 0.03, 1.6)
DAMAGE = {f"Softened {factor}×": partial(latent.softened, factor=factor) for factor in (2, 3, 4)}
DAMAGE |= {"Noisy": latent.noisy, "JPEG": latent.jpeg}
PLAIN, OURS = "Plain img2img", "Noise Calibration"


def steer(vae, reference, wanted):
    """The model whose plain img2img ends at the pictures `wanted`, with that run's noise and starting latent."""
    noise = exact.randn(*reference.shape)
    start = reference + SIGMAS[0] * noise
    return exact.steered(vae.encode(wanted), start, SIGMAS[0]), noise, start


def plain_and_ours(vae, inputs, wanted, **settings):
    reference = vae.encode(inputs)
    model, noise, start = steer(vae, reference, wanted.clamp(-1, 1))
    ours = sample_calibrated(SAMPLER, model, reference, noise, SIGMAS, decode=vae.decode, source=inputs, **settings)
    return vae.decode(SAMPLER(model, start, SIGMAS)), ours


def methods(vae, inputs, reference, wanted):
    """Each method's pictures, where plain img2img ends at `wanted`."""
    model, noise, start = steer(vae, reference, wanted)

    def sample(denoiser, x=start):
        return vae.decode(SAMPLER(denoiser, x, SIGMAS))

    plain = sample(model)
    return {
        PLAIN: plain,
        "The paper": sample(
            model, reference + SIGMAS[0] * rivals.paper_noise(model, reference, noise, "VE", SIGMAS[0])
        ),
        "Wavelet colour fix": rivals.wavelet_fix(plain, inputs, 5),
        "tile_colorfix": sample(rivals.tile_colorfix(model, reference, 8)),
        "tile_colorfix+sharp": sample(rivals.tile_colorfix(model, reference, 8, rivals.SHARPENING)),
        OURS: sample_calibrated(SAMPLER, model, reference, noise, SIGMAS, decode=vae.decode, source=inputs),
    }


def run(photos, dtype):
    originals = [data.middle(photo, SIDE) for photo in photos[: PHOTOS_EACH * len(DAMAGE)]]
    kinds, spoil = torch.arange(len(originals)) % len(DAMAGE), list(DAMAGE.values())
    sharp = pictures.to_tensor(*originals)
    inputs = pictures.to_tensor(*(spoil[kind](photo) for kind, photo in zip(kinds, originals, strict=True)))

    def figures(runs, method, chosen):
        detail = [ratio((exact.detail(run[method]) / exact.detail(run[PLAIN]))[chosen]) for run in runs]
        drift = [ratio(exact.picture_drift(run[method], inputs)[chosen]) for run in runs]
        return [shown(detail[0]), shown(drift[0], 3), shown(detail[1]), shown(drift[1], 3)]

    for model_id in (latent.SD, latent.SDXL):
        vae = latent.Vae(model_id, dtype)
        reference = vae.encode(inputs)
        runs = [methods(vae, inputs, reference, wanted) for wanted in (sharp, exact.relit(sharp))]
        rows = [[method, *figures(runs, method, kinds >= 0)] for method in runs[0]]
        rows += [[f"Ours: {name}", *figures(runs, OURS, kinds == kind)] for kind, name in enumerate(DAMAGE)]
        table(model_id, ["Method", "Right: detail", "Right: drift", "Relit: detail", "Relit: drift"], rows)


def sheet(photos, dtype, path):
    originals = [ImageOps.fit(photo, (288, 288)) for photo in photos]
    inputs, vae = pictures.to_tensor(*(latent.softened(photo, 4) for photo in originals)), latent.Vae(latent.SD, dtype)
    rows = list(zip(inputs, *plain_and_ours(vae, inputs, exact.relit(pictures.to_tensor(*originals))), strict=True))
    pictures.sheet(("Input", PLAIN, f"With {OURS}"), rows).save(path)
