"""`python -m tests.benchmarks.webui URL` compares on and off in a running WebUI, with the checkpoint that it has.

It needs only this extension there, and measures the pictures that come back.
"""

import argparse
import time
from pathlib import Path

import requests
import torch
from PIL import ImageOps

from lib_nc.demo import measures, pictures
from lib_nc.settings import CUTOFF
from tests.hosts.client import NC, PRIOR, animatediff, decode, encode

from . import data
from .report import ratio, shown, table

PIXELS_PER_LATENT = 8
MODES = {"Off": False, "Paper": {"preset": "Paper"}, "Default": True}


def timed(args, tab, scripts, **fields):
    body = {
        "prompt": args.prompt,
        "steps": args.steps,
        "width": args.size,
        "height": args.size,
        "sampler_name": "Euler",
    }
    body["alwayson_scripts"] = {name: {"args": values} for name, values in scripts.items()}
    start = time.perf_counter()
    answer = requests.post(f"{args.url.rstrip('/')}/sdapi/v1/{tab}", json=body | fields, timeout=7200)
    if not answer.ok:
        raise SystemExit(f"error: the WebUI answered {answer.status_code}: {answer.text}")
    return answer.json(), time.perf_counter() - start


def img2img(args):
    photos = data.folder_pictures(args.pictures) if args.pictures else [pictures.load(pictures.SAMPLE)]
    cutoff, figures = CUTOFF.default / PIXELS_PER_LATENT, {mode: [] for mode in MODES}
    for sharp in (ImageOps.fit(photo, (args.size, args.size)) for photo in photos):
        soft = pictures.soften(sharp)
        job = {"init_images": [encode(soft)], "denoising_strength": args.strength}
        timed(args, "img2img", {}, **job | {"steps": 2})  # loads the model
        for seed in range(args.seeds):
            for mode, setting in MODES.items():
                answer, seconds = timed(args, "img2img", {NC: [setting]}, seed=seed, **job)
                x = pictures.to_tensor(decode(answer["images"][0]).convert("RGB"))
                energies = [measures.high_band_energy(y, cutoff) for y in (x, pictures.to_tensor(sharp))]
                figures[mode].append([measures.drift(x, pictures.to_tensor(soft), cutoff), *energies, seconds])
    rows = []
    for mode, values in figures.items():
        drift, energy, full, seconds = torch.tensor(values).T
        rows.append([mode, shown(ratio(drift)), shown(ratio(energy, full)), shown(ratio(seconds))])
    table("img2img", [NC, "Drift", "Detail", "Seconds"], rows)


def video(args):
    plain = animatediff(model=args.motion_module)
    timed(args, "txt2img", plain, steps=1)  # loads the motion module
    jobs = {
        "Plain": plain,
        PRIOR: plain | {PRIOR: [True]},
        "FreeInit, 3 iterations": animatediff(model=args.motion_module, freeinit_enable=True, freeinit_iters=3),
    }
    seconds = {name: timed(args, "txt2img", scripts, seed=1)[1] for name, scripts in jobs.items()}
    rows = [[name, f"{value:.1f}", f"{value / seconds['Plain']:.2f}"] for name, value in seconds.items()]
    table("A whole 16-frame job", ["Starting noise", "Seconds", "Over plain"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.benchmarks.webui", description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER")
    parser.add_argument("--motion-module", metavar="FILE", help="time FreqPrior against FreeInit instead")
    for name, default in {"prompt": "a photo", "size": 512, "steps": 25, "strength": 0.7, "seeds": 3}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    given = parser.parse_args()
    try:
        (video if given.motion_module else img2img)(given)
    except requests.RequestException as error:
        raise SystemExit(f"error: no WebUI with --api answers at {given.url}: {error}") from None
