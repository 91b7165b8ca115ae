"""`python -m tests.benchmarks.webui URL` compares on and off in a running WebUI, with the checkpoint that it has.

It needs only this extension there, and measures the pictures that come back.
"""

import argparse
from pathlib import Path

import requests
import torch
from PIL import ImageOps

from lib_nc.demo import pictures
from tests import exact
from tests.hosts.client import NC, decode, encode

from . import data, timing
from .report import ratio, shown, table


def quality(args):
    photos = data.folder_pictures(args.pictures) if args.pictures else [pictures.load(pictures.SAMPLE)]
    figures = {mode: [] for mode in ("Off", "Paper", "Default")}
    for sharp in (ImageOps.fit(photo, (args.size, args.size)) for photo in photos):
        soft = pictures.soften(sharp)
        job = {"init_images": [encode(soft)], "denoising_strength": args.strength}
        for seed in range(args.seeds):
            for mode, values in figures.items():
                answer = timing.post(args, "img2img", {NC: [timing.MODES[mode]]}, seed=seed, **job)
                x = pictures.to_tensor(decode(answer["images"][0]).convert("RGB"))
                energies = [exact.detail(y) for y in (x, pictures.to_tensor(sharp))]
                values.append([exact.picture_drift(x, pictures.to_tensor(soft)), *energies])
    rows = []
    for mode, values in figures.items():
        drift, energy, full = torch.tensor(values).T
        rows.append([mode, shown(ratio(drift)), shown(ratio(energy, full))])
    table("img2img", [NC, "Drift", "Detail"], rows)


PARTS = {"quality": quality, "api": timing.api, "page": timing.page}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.benchmarks.webui", description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=["quality", "api"], help="page needs Chromium")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER")
    parser.add_argument("--without", metavar="URL", help="also time a twin of the WebUI that lacks this extension")
    parser.add_argument("--motion-module", metavar="FILE", help="time FreqPrior against FreeInit instead")
    parser.add_argument("--formats", nargs="+", default=["PNG", "Frame"], help="what AnimateDiff saves and returns")
    parser.add_argument("--clip", metavar="FILE", help="time Calibrated Video against img2img on every frame instead")
    parser.add_argument("--seconds", type=float, default=2, help="how much of the clip")
    defaults = {"prompt": "a photo", "size": 512, "steps": 25, "strength": 0.7, "seeds": 3, "rounds": 3}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    given = parser.parse_args()
    try:
        instead = [timing.video] if given.motion_module else [timing.clip] if given.clip else []
        for part in instead or map(PARTS.get, given.only):
            part(given)
    except requests.RequestException as error:
        raise SystemExit(f"error: a WebUI with --api does not answer: {error}") from None
