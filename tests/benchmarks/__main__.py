"""`python -m tests.benchmarks` reruns the benchmark, prints its tables and redraws its pictures."""

import argparse
from pathlib import Path

import torch

from lib_nc.demo.model import TrainedDenoiser

from . import data, overhead, prior, quality, restyle, stability, steered

PARTS = ["latent", "pixel", "restyle", "sheets", "stability", "freqprior", "overhead"]
IMAGES = Path(__file__).parents[2] / "docs/images"

parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="sharp photos, for latent, pixel and restyle")
parser.add_argument("--seeds", type=int, default=3, choices=range(1, 21), metavar="1..20")
parser.add_argument("--bfloat16", action="store_true", help="twice as fast on CPUs that have it")
args = parser.parse_args()
if not args.pictures and {"latent", "pixel", "restyle"} & set(args.only):
    parser.error("the parts latent, pixel and restyle need --pictures")

dtype = torch.bfloat16 if args.bfloat16 else torch.float32
if {"pixel", "restyle", "sheets"} & set(args.only):
    model = TrainedDenoiser(dtype)

if "latent" in args.only:
    steered.run(data.folder_pictures(args.pictures), dtype)
if "pixel" in args.only:
    quality.run(model, data.folder_pictures(args.pictures))
if "restyle" in args.only:
    restyle.run(model, data.folder_pictures(args.pictures), dtype)
if "sheets" in args.only:
    restyle.recipes(data.own_photos(), dtype, IMAGES)
    steered.sheet(data.own_photos(), dtype, IMAGES / "comparison.png")
    quality.sheet(model, data.own_photos(), IMAGES / "methods.png")
if "stability" in args.only:
    stability.run(args.seeds)
if "freqprior" in args.only:
    prior.run(IMAGES)
if "overhead" in args.only:
    overhead.run()
