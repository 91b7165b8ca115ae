"""Stable Diffusion's real VAEs, and the damage that people's inputs have."""

import io

import numpy as np
import torch
from PIL import Image

SD, SDXL = "stabilityai/sd-vae-ft-mse", "stabilityai/sdxl-vae"


class Vae:
    """Between pictures in -1..1 and the latents that a UNet sees."""

    def __init__(self, model_id, dtype=torch.float32):
        from diffusers import AutoencoderKL

        self.device, self.dtype = "cuda" if torch.cuda.is_available() else "cpu", dtype
        self.model = AutoencoderKL.from_pretrained(model_id, torch_dtype=dtype)
        self.model.to(self.device, memory_format=torch.channels_last)
        self.scale = self.model.config.scaling_factor

    @torch.no_grad()
    def _each(self, function, batch):
        items = (x.to(self.device, self.dtype, memory_format=torch.channels_last) for x in batch.split(1))
        return torch.cat([function(x).float().cpu() for x in items]).contiguous()

    def encode(self, pictures):
        return self._each(lambda x: self.model.encode(x).latent_dist.mean, pictures) * self.scale

    def decode(self, latents):
        return self._each(lambda x: self.model.decode(x).sample, latents / self.scale).clamp(-1, 1)


def softened(picture, factor):
    return picture.resize([round(side / factor) for side in picture.size]).resize(picture.size)


def noisy(picture, deviation=15):
    pixels = np.asarray(picture)
    return Image.fromarray(np.random.default_rng(0).normal(pixels, deviation).clip(0, 255).astype(np.uint8))


def jpeg(picture, quality=12):
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return Image.open(file)
