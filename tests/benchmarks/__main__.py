"""`python -m tests.benchmarks` reruns the benchmark, prints its tables and redraws its pictures."""

import argparse
from pathlib import Path

import torch

from lib_nc.demo import pictures
from lib_nc.demo.model import TrainedDenoiser

from . import data, flicker, overhead, prior, quality, stability
from .runs import Runs

PARTS = ["quality", "sheet", "flicker", "stability", "freqprior", "overhead"]
RESULTS = Path("benchmark-results")

parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
parser.add_argument("--only", nargs="+", choices=[*PARTS, "tuning"], default=PARTS)
parser.add_argument("--pictures", type=Path, metavar="FOLDER", help=f"your own; the plots then go to {RESULTS}")
parser.add_argument("--seeds", type=int, default=3, choices=range(1, 21), metavar="1..20")
parser.add_argument("--bfloat16", action="store_true", help="twice as fast on CPUs that have it")
parser.add_argument("--reuse", action="store_true", help=f"keep the img2img runs that are in {RESULTS} already")
args = parser.parse_args()

own = args.pictures and data.folder_pictures(args.pictures)
output = RESULTS if own else Path(__file__).parents[2] / "docs/images"
output.mkdir(exist_ok=True)
if set(args.only) - {"stability", "overhead"}:
    model = TrainedDenoiser(torch.bfloat16 if args.bfloat16 else torch.float32)

if "tuning" in args.only:
    tuning = Runs(model, data.tuning_set(), RESULTS, args.reuse)
    for hold in (0.5, 0.7, 0.85):
        quality.against_the_paper(tuning, 1, hold=hold)
    quality.timestep_start(tuning)
if "quality" in args.only:
    runs = Runs(model, list(map(data.square, own)) if own else data.reporting_set(), RESULTS, args.reuse)
    quality.against_the_paper(runs, args.seeds)
    quality.against_cheap_tricks(runs, args.seeds)
    quality.plot(runs, args.seeds, output / "drift-detail.png")
if "sheet" in args.only:
    bundled = data.shipped("skimage", "data/coffee.png") + data.shipped("skimage", "data/rocket.jpg")
    quality.sheet(model, own[:2] if own else map(pictures.load, bundled), output / "methods.png")
if "flicker" in args.only:
    flicker.run(model, own[0] if own else pictures.load(pictures.SAMPLE), output / "flicker.gif")
if "stability" in args.only:
    stability.run(args.seeds)
if "freqprior" in args.only:
    prior.spectra()
    prior.search_error(model, args.seeds)
if "overhead" in args.only:
    overhead.run()
