"""Flicker in vid2vid, on a clip that pans over a photo, so that the true motion is known."""

import torch

from lib_nc.demo import pictures
from tests import exact

from .report import ratio, shown, table
from .runs import img2img

FRAMES, SIDE, PAN = 12, 64, 2


def flicker(clip):
    """The difference between each frame and the next, once the pan is undone; pixels in 0..255."""
    return (clip[1:, ..., :-PAN] - clip[:-1, ..., PAN:]).flatten(1) * 127.5


def run(model, photo, path):
    soft = pictures.to_tensor(pictures.soften(photo.resize((96, 96))))[0]
    clip = torch.stack([soft[:, 16 : 16 + SIDE, PAN * frame : PAN * frame + SIDE] for frame in range(FRAMES)])
    noise, rows, clips = exact.randn(*clip.shape), [], {}
    for strength in (0.3, 0.5):
        clips = {
            m: img2img(model, m, "DPM++ 2M", strength, clip, noise).clamp(-1, 1) for m in ("plain", "paper", "ours")
        }
        plain, paper, ours = (flicker(x).abs().mean(1) for x in clips.values())
        rows.append([strength, *(f"{x.mean():.1f}" for x in (plain, paper, ours)), shown(ratio(ours, plain))])
    table("Flicker: mean absolute difference", ["Strength", "Plain", "Paper", "Ours", "Ours over plain"], rows)

    labels = ("Input", "Plain img2img", "Calibrated")
    frames = [pictures.sheet(labels, [row], cell=160) for row in zip(clip, clips["plain"], clips["ours"], strict=True)]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=140, loop=0)
