"""The demo for a clip: calibrated img2img on keyframes, carried along the motion."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from PIL import Image, ImageOps
from torch import Tensor
from tqdm import tqdm

from .. import sample_calibrated
from ..setting_types import Values
from ..settings import CUTOFF, END, HOLD, ITERATIONS, SPACING, START
from ..video import Clip, Progress, Result, enhance_video
from . import pictures
from .model import MODEL_ID, TrainedDenoiser

CLIP_FLAGS = (SPACING, START, END)


def is_clip(path: Path) -> bool:
    """Whatever is not named like a picture is taken for a clip, and so is an animated GIF."""
    if path.suffix.lower() == ".gif":
        with suppress(OSError), Image.open(path) as picture:
            return getattr(picture, "is_animated", False)
    return Image.registered_extensions().get(path.suffix.lower()) in (None, "GIF", "MPEG")


def enhance_clip(
    clip: Clip, target: Path, model: TrainedDenoiser, sampler: Callable[..., Tensor], sigmas: Tensor, values: Values
) -> Result:
    """Shrink the clip to the size that the small model can afford, and enhance it, with a progress bar."""
    method = {setting.key: values[setting.key] for setting in (ITERATIONS, CUTOFF, HOLD)}
    size = ImageOps.contain(Image.new("1", (clip.width, clip.height)), (values["size"],) * 2).size
    model_size = max(8, round(size[0] / 8) * 8), max(8, round(size[1] / 8) * 8)

    def enhance(frame: Image.Image) -> Image.Image:
        reference = pictures.to_tensor(frame.resize(model_size))
        noise = torch.randn(reference.shape, generator=torch.Generator().manual_seed(values["seed"]))
        result = sample_calibrated(sampler, model, reference, noise, sigmas, decode=lambda x: x, **method)
        return pictures.to_picture(result[0]).resize(size)

    text = f"{MODEL_ID}, {len(sigmas) - 1} steps, {values}"
    with tqdm(desc=clip.path.name, unit="frame") as bar:

        def show(progress: Progress) -> None:
            bar.total = progress.total
            bar.update(progress.frames - bar.n)

        options = {flag.key: values[flag.key] for flag in CLIP_FLAGS}
        return enhance_video(clip, target, enhance, text=text, resume=text, progress=show, **options)
