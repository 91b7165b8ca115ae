"""The demo's command line."""

import argparse
from pathlib import Path
from typing import NoReturn

import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ..core.calibration import Denoiser
from ..core.img2img import sample_calibrated
from ..core.solver import sample_partly
from ..setting_types import Setting, SettingError, Values
from ..settings import CUTOFF, HOLD, ITERATIONS
from ..video import UnfinishedError, VideoError, open_clip
from . import measures, pictures
from .clip import CLIP_FLAGS, enhance_clip, is_clip
from .model import MODEL_ID, TrainedDenoiser

STEPS = 20
METHOD = (ITERATIONS, CUTOFF, HOLD)
FLAGS = (
    *METHOD,
    *CLIP_FLAGS,
    Setting("sigma", "Sigma", 1.2, "The noise level to start from: img2img's strength.", minimum=0.1, maximum=20),
    Setting("size", "Size", 96, "The longer side, in pixels.", minimum=16, maximum=256),
    Setting("seed", "Seed", 0, "The seed of the noise.", maximum=999_999),
)


def fail(message: object) -> NoReturn:
    raise SystemExit(f"error: {' '.join(str(message).split())}")


def read_arguments() -> tuple[list[Path], Path, Values]:
    parser = argparse.ArgumentParser("python -m lib_nc", description=f"Plain and calibrated img2img on {MODEL_ID}.")
    parser.add_argument("pictures", nargs="*", type=Path, default=[pictures.SAMPLE], metavar="PICTURE_OR_CLIP")
    parser.add_argument("--output", type=Path, help="Default: noise-calibration.png, or .mp4 for a clip.")
    for flag in FLAGS:
        parser.add_argument(f"--{flag.key}", default=flag.default, help=f"{flag.help} Default: {flag.default}.")
    given = parser.parse_args()
    clips = any(map(is_clip, given.pictures))
    given.output = given.output or Path(f"noise-calibration.{'mp4' if clips else 'png'}")
    if clips and len(given.pictures) > 1:
        fail("give either pictures or a single clip")
    if not clips and Image.registered_extensions().get(given.output.suffix.lower()) not in Image.SAVE:
        fail(f"--output must name a picture file such as sheet.png, not {given.output}")
    if not given.output.parent.is_dir():
        fail(f"there is no folder {given.output.parent} to write to")
    try:
        return given.pictures, given.output, {flag.key: flag.parse(getattr(given, flag.key)) for flag in FLAGS}
    except SettingError as error:
        fail(error)


def read_picture(path: Path, size: int) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = None  # the user's own file, and a phone's photo can pass Pillow's limit
    try:
        return pictures.shrink(pictures.load(path), size)
    except (OSError, ValueError, SyntaxError) as error:  # Pillow reports a damaged PNG as a SyntaxError
        fail(f"cannot read {path} as a picture: {getattr(error, 'strerror', None) or error}")


def sampler(model: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
    levels = sigmas[:-1].tolist()
    return model(sample_partly(model, x, levels), sigmas[-2:-1])


def compare(model: TrainedDenoiser, name: str, sharp: Image.Image, values: Values) -> list[Tensor]:
    """Print the figures for one picture, and return its row of the sheet."""
    reference, cutoff = pictures.to_tensor(pictures.soften(sharp)), values[CUTOFF.key]
    noise = torch.randn(reference.shape, generator=torch.Generator().manual_seed(values["seed"]))
    sigmas = model.even_sigmas(values["sigma"], STEPS)
    results = {"input": reference}
    with tqdm(desc=name, total=2 * STEPS + values[ITERATIONS.key], unit="call") as bar:

        def counted(x: Tensor, sigma: Tensor) -> Tensor:
            bar.update()
            return model(x, sigma)

        results["plain"] = sampler(counted, reference + sigmas[0] * noise, sigmas)
        method = {setting.key: values[setting.key] for setting in METHOD}
        results["calibrated"] = sample_calibrated(
            sampler, counted, reference, noise, sigmas, decode=lambda x: x, **method
        )

    full = measures.high_band_energy(pictures.to_tensor(sharp), cutoff).item()
    for label, x in results.items():
        x = x.clamp(-1, 1)
        detail = f"{measures.high_band_energy(x, cutoff).item() / full:.2f}" if full > 1e-9 else "none to restore"
        print(f"  {label:<11} drift {measures.drift(x, reference, cutoff).item():6.2f}   detail {detail}")
    return [x[0] for x in results.values()]


def load_model() -> TrainedDenoiser:
    try:
        return TrainedDenoiser()
    except (OSError, ImportError) as error:
        fail(f"cannot load {MODEL_ID}, which needs the 'demo' extra and one download: {error}")


def demonstrate_clip(path: Path, output: Path, values: Values) -> None:
    try:
        clip, model = open_clip(path), load_model()
        result = enhance_clip(clip, output, model, sampler, model.even_sigmas(values["sigma"], STEPS), values)
    except (VideoError, UnfinishedError) as error:
        fail(error)
    print(f"Model: {MODEL_ID}, on {result.sampled + result.reused} keyframes. {result}")


def main() -> None:
    paths, output, values = read_arguments()
    if is_clip(paths[0]):
        return demonstrate_clip(paths[0], output, values)
    originals = [read_picture(path, values["size"]) for path in paths]
    model = load_model()
    print(f"Model: {MODEL_ID}. Drift: low-band error to the input. Detail: 1 is the sharp original's.")
    rows = [compare(model, path.name, sharp, values) for path, sharp in zip(paths, originals, strict=True)]
    try:
        pictures.sheet(("Input (softened)", "Plain img2img", "With Noise Calibration"), rows).save(output)
    except (OSError, ValueError) as error:
        fail(f"cannot write {output}: {error}")
    print(f"Wrote {output}")
