"""Starting noises, judged by the finished videos that they lead to."""

import torch

from lib_nc.demo import pictures
from tests import exact, video_model

from . import guided
from .report import ratio, shown, table

SEEDS, REAL_CLIPS = 20, 400
TRAINING_SEED = 1


@torch.no_grad()
def compare(title, model, scale, limit=torch.inf):
    """Print each start's measures over those of real clips. Return its first video for each prompt."""
    torch.manual_seed(0)
    starts = video_model.STARTS
    found, firsts, calls = {name: [] for name in starts}, {name: [] for name in starts}, {}
    for prompt in model.prompts:
        real, first = model.real(prompt, REAL_CLIPS), prompt * SEEDS
        truth = video_model.measures(model.real(prompt, REAL_CLIPS), real).mean(0)
        for name, start in starts.items():
            counted = exact.Counted(model.guided(prompt, scale))
            videos = [video_model.generate(counted, model.shape, start, seed) for seed in range(first, first + SEEDS)]
            videos = torch.stack(videos).clamp(-limit, limit)
            found[name].append(video_model.measures(videos, real) / truth)
            firsts[name].append(videos[0])
            calls[name] = len(counted.levels) // SEEDS - video_model.STEPS
    rows = [[name, calls[name], *(shown(ratio(each)) for each in torch.cat(found[name]).T)] for name in starts]
    table(f"{title}, CFG {scale}", ["Starting noise", "Extra calls", *video_model.MEASURES], rows)
    return firsts


def run(folder):
    trained, columns = guided.train(guided.PromptedClips, TRAINING_SEED), {}
    for scale in (1, 7.5):
        compare("Exact video model", video_model.PromptedVideo(), scale)
        firsts = compare("Tiny trained video model", trained, scale, guided.SCALE)
        columns |= {f"{name}, {scale}": firsts[name] for name in ("Plain", "Paper", "Standard")}
    rows = [[video[0] / guided.SCALE for video in row] for row in zip(*columns.values(), strict=True)]
    pictures.sheet(list(columns), rows, 112).save(folder / "freqprior.png")
