"""`python -m tests.hosts.checkpoints FOLDER` writes the real-host tests' models: real VAEs, and random weights."""

import argparse
import json
from pathlib import Path

from safetensors.torch import save_file

from tests.latent import SD, SDXL

from . import configs, vae, weights

UNET, SMALL, FULL = "model.diffusion_model", ([1], 1), ([1, 2, 4, 4], 2)
SIZES = ["original_size_as_tuple", "crop_coords_top_left"]


def sd1(w, shape=SMALL, channels=4, parameterization="eps"):
    w.tensors |= vae.weights(SD)
    weights.clip(w, "cond_stage_model")
    weights.unet(w, UNET, *shape, channels)
    return configs.sd1(channels, parameterization) if shape is SMALL else None


def sdxl(w, refiner=False):
    numbers = [*SIZES, "aesthetic_score" if refiner else "target_size_as_tuple"]
    context, vector = (512, 512 + 5 * 256) if refiner else (768 + 512, 512 + 6 * 256)
    w.tensors |= vae.weights(SDXL)
    if not refiner:
        weights.clip(w, "conditioner.embedders.0")
    weights.open_clip(w, f"conditioner.embedders.{0 if refiner else 1}")
    weights.unet(w, UNET, *SMALL, context=context, vector=vector)
    return configs.sdxl(context, vector, numbers, with_clip=not refiner)


def forge_sdxl(w):
    """The Forges know SDXL by its UNet's depths and conditioning, and build its text encoders at full size."""
    w.tensors |= vae.weights(SDXL)
    weights.clip(w, "conditioner.embedders.0")
    weights.unet(w, UNET, [1] * 3, 2, context=2048, vector=2816, depths=(0, 2, 10))
    weights.open_clip(w, "conditioner.embedders.1", width=1280, layers=32)


MODELS = {
    "Stable-diffusion/nc-eps": sd1,
    "Stable-diffusion/nc-v": lambda w: sd1(w, parameterization="v"),
    "Stable-diffusion/nc-inpaint": lambda w: sd1(w, channels=9),
    "Stable-diffusion/nc-wide": lambda w: sd1(w, FULL),
    "Stable-diffusion/nc-xl": sdxl,
    "Stable-diffusion/nc-refiner": lambda w: sdxl(w, refiner=True),
    "Stable-diffusion/nc-forge-xl": forge_sdxl,
    "ControlNet/nc-control": lambda w: weights.unet(w, "control_model", *FULL, control=True),
    "Lora/nc-lora": weights.lora,
    "AnimateDiff/nc-motion": weights.motion_module,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the WebUI's models folder")
    folder = parser.parse_args().folder
    for name, fill in MODELS.items():
        path, made = folder / f"{name}.safetensors", weights.Weights(seed=0)
        path.parent.mkdir(parents=True, exist_ok=True)
        if config := fill(made):
            path.with_suffix(".yaml").write_text(json.dumps({"model": config}, indent=1))
        save_file(made.tensors, path)
        print(path)
