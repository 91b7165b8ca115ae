"""Choosing what is kept: shapes without colours, and a keep-mask."""

from functools import partial

import torch
from PIL import Image, ImageOps

from lib_nc import sample_calibrated
from lib_nc.demo import pictures
from lib_nc.settings import SHAPES_ONLY
from tests import exact, latent

from . import data, quality, runs, steered
from .report import ratio, shown, table

PHOTOS, GREYS = 16, (0.25, 0.5, 0.75)
# The steered model moves shapes by up to this much, which is half of the finest pattern that the default keeps.
BENT_PIXELS = 16
PROMPTS = {"Blue": exact.blue, "Night": exact.night}


def prompted(model, restyle):
    """The trained model as if it had learned restyled pictures. A restyle is a gain and a colour."""
    colour = restyle(torch.zeros(3, 1, 1))
    gain = float((restyle(torch.ones(3, 1, 1)) - colour).mean())
    return lambda x, sigma: restyle(model((x - colour) / gain, sigma / gain))


def on_pixels(model, inputs, restyle=lambda x: x, **settings):
    sampler, sigmas = runs.SAMPLERS["DPM++ 2M"][0], runs.schedule_for(model, "DPM++ 2M", 0.7)
    job = partial(sample_calibrated, sampler, prompted(model, restyle), inputs, exact.randn(*inputs.shape), sigmas)
    return job(iterations=0, hold=0).clamp(-1, 1), job(decode=lambda x: x, **settings).clamp(-1, 1)


def on_latents(vae, inputs, restyle=lambda x: x, **settings):
    return steered.plain_and_ours(vae, inputs, restyle(exact.bent(inputs, BENT_PIXELS)), **settings)


def run(model, photos, dtype):
    large = pictures.to_tensor(*(data.middle(photo, steered.SIDE) for photo in photos[:PHOTOS]))
    small = pictures.to_tensor(*(ImageOps.fit(photo, (quality.SIDE,) * 2) for photo in photos[: 2 * PHOTOS]))
    models = {name: (partial(on_latents, latent.Vae(name, dtype)), large, 6) for name in (latent.SD, latent.SDXL)}
    models["The trained pixel model"] = partial(on_pixels, model), small, 0.75
    rows, grey_rows = [], []
    for name, (job, inputs, blur) in models.items():
        for prompt, restyle in PROMPTS.items():
            plain, ours = job(inputs, restyle, keep=SHAPES_ONLY)
            left = ratio(*(exact.shape_change(x, inputs, blur) for x in (ours, plain)))
            contrast = ratio(*(exact.blur(x.mean(1), blur).std((1, 2)) for x in (ours, plain)))
            figures = ratio(exact.share_arrived(ours, plain, inputs)), left, contrast
            rows.append([name, prompt, *map(shown, figures)])
        if name != latent.SDXL:
            change = exact.relit if name == latent.SD else exact.blue
            (plain, white), *greys = (job(inputs, change, keep_mask=torch.full((1, 1), w)) for w in (1.0, *GREYS))
            whole, *parts = (exact.blur(x - plain, blur).flatten(1) for x in (white, *(ours for _, ours in greys)))
            grey_rows.append([name, *(shown(ratio((part * whole).sum(1), whole.square().sum(1))) for part in parts)])
    table(SHAPES_ONLY, ["Model", "Prompt", "Colour change that arrives", "Change of shapes left", "Contrast"], rows)
    table("A grey keep-mask: the way from plain to white", ["Model", *map(str, GREYS)], grey_rows)


def recipes(photos, dtype, folder):
    """The pictures of docs/recipes.md, on the SD 1.5 VAE."""
    vae, (cat, cup) = latent.Vae(latent.SD, dtype), (ImageOps.fit(photo, (288, 288)) for photo in photos)
    face = ImageOps.invert(Image.radial_gradient("L").resize((288, 288))).point(lambda level: 4 * level - 380)
    jobs = {
        "upscale": (latent.softened(cup, 4), cup, exact.relit, {}),
        "restore": (latent.jpeg(latent.noisy(cat), 10), cat, exact.relit, {}),
        "restyle": (cup, cup, exact.night, {"keep": SHAPES_ONLY}),
        "keep-a-face": (cat, cat, exact.blue, {"keep_mask": (pictures.to_tensor(face.convert("RGB"))[0, 0] + 1) / 2}),
    }
    for name, (given, clean, change, settings) in jobs.items():
        inputs = pictures.to_tensor(given)
        row = [
            x[0] for x in (inputs, *steered.plain_and_ours(vae, inputs, change(pictures.to_tensor(clean)), **settings))
        ]
        pictures.sheet(("Input", steered.PLAIN, f"With {steered.OURS}"), [row]).save(folder / f"{name}.jpg", quality=90)
