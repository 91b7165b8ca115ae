"""Tables and error bars."""

import torch

from tests import exact


def table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def resamples(count):
    """Bootstrap draws of pictures. They are the same for every figure, so ratios stay paired."""
    return torch.randint(count, (500, count), generator=exact.seeded(0))


def ratio(values, over=None):
    """The mean of per-picture `values` (over the mean of `over`), and half of its 95% interval."""
    over, draws = torch.ones_like(values) if over is None else over, resamples(len(values))
    return float(values.mean() / over.mean()), 1.96 * float((values[draws].mean(1) / over[draws].mean(1)).std())


def shown(figure, digits=2):
    return f"{figure[0]:.{digits}f} ± {figure[1]:.{digits}f}"
