import numpy as np
import torch
from PIL import Image

from lib_nc.demo.clip import CLIP_FLAGS, enhance_clip, is_clip
from lib_nc.settings import CUTOFF, HOLD, ITERATIONS
from lib_nc.video import open_clip

from .clips import distance, pan, read, write


def test_clips_are_told_from_pictures(tmp_path):
    first, second = map(Image.fromarray, pan(2))
    first.save(tmp_path / "still.gif")
    first.save(tmp_path / "moving.gif", save_all=True, append_images=[second])
    names = ["a.JPG", "a.png", "still.gif", "moving.gif", "a.mp4", "a.mpg", "frames"]
    assert [is_clip(tmp_path / name) for name in names] == [False] * 3 + [True] * 4


def test_the_demo_shrinks_a_clip_and_keeps_its_shape(tmp_path):
    frames, shapes = pan(9, (120, 84)), set()

    def model(x, sigma):
        shapes.add(x.shape[2:])
        return x / (1 + sigma**2)

    def one_step(denoiser, x, sigmas):
        return denoiser(x, sigmas[:1])

    values = {flag.key: flag.default for flag in (ITERATIONS, CUTOFF, HOLD, *CLIP_FLAGS)} | {"size": 60, "seed": 0}
    clip, sigmas = open_clip(write(tmp_path / "a.mp4", frames)), torch.tensor([0.02, 0])
    result = enhance_clip(clip, tmp_path / "b.mp4", model, one_step, sigmas, values)
    assert result.sampled == 2 and shapes == {(40, 64)}
    assert distance(read(result.path)[0], [np.asarray(Image.fromarray(f).resize((60, 42))) for f in frames]) < 8
