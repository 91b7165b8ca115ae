"""Whole jobs in a running WebUI, timed through its API and its page."""

import json
import math
import tempfile
import time
from functools import partial
from pathlib import Path

import av
import requests
import torch

from lib_nc.video import open_clip
from tests.hosts.client import NC, PRIOR, animatediff, encode, photo

from .report import ratio, shown, table

MODES = {"Off": False, "Hold alone, no extra call": {"iterations": 0}, "Default": True, "Paper": {"preset": "Paper"}}


def post(args, tab, scripts, url=None, **fields):
    body = {"prompt": args.prompt, "steps": args.steps, "width": args.size, "height": args.size}
    body |= {"sampler_name": "Euler", "alwayson_scripts": {name: {"args": given} for name, given in scripts.items()}}
    answer = requests.post(f"{(url or args.url).rstrip('/')}/sdapi/v1/{tab}", json=body | fields, timeout=7200)
    if not answer.ok:
        raise SystemExit(f"error: the WebUI answered {answer.status_code}: {answer.text}")
    return answer.json()


def side_by_side(title, jobs, rounds):
    """Run the jobs in turn, so that a slow minute hits them all. Each is compared with the first."""

    def seconds(job):
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    times = torch.tensor([[seconds(job) for job in jobs.values()] for _ in range(rounds)]).T
    rows = [[name, shown(ratio(t), 3), shown(ratio(t, times[0]), 3)] for name, t in zip(jobs, times, strict=True)]
    table(title, ["Job", "Seconds", "Over the first"], rows)


def api(args):
    fields = {"init_images": [encode(photo(side=args.size))], "denoising_strength": args.strength, "seed": 1}
    jobs = {mode: partial(post, args, "img2img", {NC: [setting]}, **fields) for mode, setting in MODES.items()}
    if args.without:
        jobs["Not installed"] = partial(post, args, "img2img", {}, args.without, **fields)
    for job in jobs.values():  # loads the model, and warms the device up
        job()
    side_by_side(f"img2img at {args.size} px, through the API", jobs, args.rounds)


def page(args):
    from playwright.sync_api import sync_playwright  # the other timings need no browser

    from tests.browser.page import Page, launch

    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        ui, picture = Page(launch(playwright).new_context(), args.url.rstrip("/")), Path(folder, "photo.png")
        photo(side=args.size).save(picture)
        ui.upload(picture)
        ui.set(width=args.size, height=args.size, steps=args.steps, denoising_strength=args.strength)

        def job(on):
            ui.box("noise_calibration").set_checked(on)
            ui.run_to_the_end()

        job(True)
        jobs = {"Off": partial(job, False), "Default": partial(job, True)}
        side_by_side(f"img2img at {args.size} px, from the tick to the result", jobs, args.rounds)


def clip(args):
    """The WebUI has to be on this machine. One request for each frame is what the Batch tab does."""
    source, job = open_clip(args.clip), {"denoising_strength": args.strength, "seed": 1}
    with av.open(str(source.path)) as file:
        frames = [frame.to_image() for frame in file.decode(video=0) if frame.time < args.seconds]
    script = {"script_name": "Calibrated Video", "script_args": [{"video": str(source.path), "end": args.seconds}]}
    scale = args.size / (source.width * source.height) ** 0.5
    width, height = (8 * math.ceil(side * scale / 8) for side in (source.width, source.height))
    pictures = [encode(frame.resize((width, height))) for frame in frames]

    def frame_by_frame(pictures=pictures):
        for picture in pictures:
            post(args, "img2img", {}, init_images=[picture], width=width, height=height, **job)

    frame_by_frame(pictures[:1])
    jobs = {"Calibrated Video": partial(post, args, "img2img", {}, init_images=[], **job, **script)}
    side_by_side(f"{len(frames)} frames of {width}×{height}", jobs | {"Frame by frame": frame_by_frame}, args.rounds)


def video(args):
    animated = partial(animatediff, model=args.motion_module, format=args.formats)
    plain = animated()
    scripts = {
        "Plain": plain,
        PRIOR: plain | {PRIOR: [True]},
        f"{PRIOR}, Paper": plain | {PRIOR: [{"preset": "Paper"}]},
        "FreeInit, 3 iterations": animated(freeinit_enable=True, freeinit_iters=3),
    }
    warm_up = post(args, "txt2img", plain, steps=1)  # loads the motion module
    if "AnimateDiff" not in json.loads(warm_up["info"])["extra_generation_params"]:
        raise SystemExit(f"error: AnimateDiff did not start with {args.motion_module}; the WebUI's console says why")
    jobs = {name: partial(post, args, "txt2img", given, seed=1) for name, given in scripts.items()}
    side_by_side(f"16 frames of {args.size} px as {' and '.join(args.formats)}, through the API", jobs, args.rounds)
