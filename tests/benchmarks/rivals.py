"""What people use today to keep a picture, each written from its published rule."""

import torch
from torch.nn.functional import avg_pool2d, pad

from lib_nc.settings import PAPER_CALIBRATION
from tests import exact

# At its default sharpness, tile_colorfix+sharp blurs the unconditional estimate by 1%, which CFG 7 turns into 6%.
SHARPENING = 0.06


def wavelet_fix(pictures, inputs, levels):
    """Swap in the inputs' coarsest wavelet band, as StableSR's colour fix does. Its default is 5 levels."""
    change = inputs - pictures
    for reach in (2**level for level in range(levels)):
        change = pad(change, (reach,) * 4, mode="replicate")
        for axis in (-2, -1):
            before, here, after = (change.narrow(axis, i * reach, pictures.shape[axis]) for i in range(3))
            change = (before + 2 * here + after) / 4
    return (pictures + change).clamp(-1, 1)


def tile_colorfix(denoiser, reference, variation, sharpening=0.0):
    """ControlNet's rule, without its tile model: each estimate gets the reference's box blur in place of its own."""

    def box(x):
        return avg_pool2d(pad(x, (variation,) * 4, mode="replicate"), 2 * variation + 1, 1)

    def fixed(x, sigma):
        estimate = denoiser(x, sigma)
        estimate = estimate + box(reference - estimate)
        return torch.lerp(estimate, box(estimate), -sharpening)

    return fixed


def paper_noise(denoiser, reference, noise, schedule, sigma):
    steps = PAPER_CALIBRATION["iterations"], PAPER_CALIBRATION["cutoff"]
    return exact.paper_calibration(denoiser, reference, noise, *exact.weights(schedule, sigma), sigma, *steps)
