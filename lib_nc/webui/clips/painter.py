"""A clip's frames, through the host's own img2img."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from modules import images, processing
from PIL import Image

from ...video import Clip
from .. import animatediff, hook, keep_mask

JUST_RESIZE = 0
PIXELS_PER_LATENT = 8


def result_size(clip: Clip, width: int, height: int) -> tuple[int, int]:
    """The clip's shape with as many pixels as width × height, which is what the model was chosen for."""
    scale = math.sqrt(width * height / (clip.width * clip.height))
    return 2 * max(round(clip.width * scale / 2), 1), 2 * max(round(clip.height * scale / 2), 1)


def _hiding_pictures(postprocess: Callable[[Any, Any], None], p: Any, result: Any) -> None:
    """Or AnimateDiff would save each window as a video of its own."""
    pictures, result.images = result.images, []
    postprocess(p, result)
    result.images = pictures


class Painter:
    """Runs one copy of the job `p` for each keyframe or window, and tells `first_done` of the first result."""

    def __init__(self, p: Any, size: tuple[int, int], first_done: Callable[[Any], None]) -> None:
        self.p, self.size, self.first_done = p, size, first_done
        self.first: Any = None
        p.width, p.height = (side + -side % PIXELS_PER_LATENT for side in size)
        p.resize_mode, p.n_iter, p.image_mask, p.latent_mask = JUST_RESIZE, 1, None, None
        p.do_not_save_samples = p.do_not_save_grid = True

    def keyframe(self, frame: Image.Image) -> Image.Image:
        return self._paint(self._job([frame]))[0]

    def window(self, frames: list[Image.Image]) -> list[Image.Image]:
        job = self._job(frames)
        with tempfile.TemporaryDirectory(prefix="calibrated-video-") as folder:
            animatediff.take_as_clip(job, folder)
            for number, frame in enumerate(job.init_images):
                frame.save(Path(folder, f"{number:03}.png"), compress_level=1)
            with hook.replaced(job.scripts, "postprocess", partial(_hiding_pictures, job.scripts.postprocess)):
                return self._paint(job)

    def _job(self, frames: list[Image.Image]) -> Any:
        job = copy(self.p)
        job.extra_generation_params, job.script_args = dict(job.extra_generation_params), list(job.script_args)
        padding = (0, job.height - self.size[1]), (0, job.width - self.size[0]), (0, 0)
        resized = (images.resize_image(JUST_RESIZE, frame, *self.size) for frame in frames)
        job.init_images = [Image.fromarray(np.pad(np.asarray(frame), padding, "reflect")) for frame in resized]
        for picture in job.init_images:
            keep_mask.place(picture, 0, 0, self.size)
        job.batch_size = len(frames)
        return job

    def _paint(self, job: Any) -> list[Image.Image]:
        count, result = job.batch_size, processing.process_images(job)
        pictures = [picture.crop((0, 0, *self.size)) for picture in result.images[:count]]
        if pictures and self.first is None:
            self.first, result.images = result, pictures[:1]
            self.first_done(result)
        return pictures or job.init_images  # there are none if the job was stopped, and then they are discarded
