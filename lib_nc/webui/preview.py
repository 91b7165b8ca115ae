"""The extra gallery picture that shows what the cutoff keeps."""

from __future__ import annotations

from typing import Any

import torch
from modules import devices, sd_samplers_common
from PIL import Image
from torch import Tensor

from ..core.hold import TAPER
from ..core.spectrum import low_pass
from ..settings import CUTOFF
from . import animatediff
from .job import Job

FULL_VAE = 0


def prepare(job: Job, reference: Tensor) -> None:
    """Keep the latent for later: decoding during sampling would move models in and out of the GPU."""
    selected_script = job.p.script_args[0]
    if selected_script or animatediff.settings(job.p):
        job.p.comment(f"{job.feature.title} adds no preview here: it would be taken for a tile, a cell or a frame.")
    else:
        job.kept = low_pass(reference[:1], job.values[CUTOFF.key], TAPER)


def _picture(latent: Tensor) -> Image.Image:
    """The host's `sample_to_image` fails on the time axis that Wan's VAE gives even to a still."""
    decoded = sd_samplers_common.samples_to_images_tensor(latent.to(devices.dtype_vae), FULL_VAE)
    frame = decoded.flatten(0, -4)[0].float().cpu()
    return Image.fromarray(((frame + 1) * 127.5).round().clamp(0, 255).byte().permute(1, 2, 0).numpy())


@torch.no_grad()
def add_to_gallery(job: Job, processed: Any) -> None:
    if job.kept is not None and processed.images:  # ADetailer ends each picture with an empty result of its own
        processed.images.append(_picture(job.kept))
        processed.infotexts.append(processed.infotexts[-1])
