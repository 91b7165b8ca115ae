"""Likeness and realism, on DINOv2's features."""

import torch
from torch.nn.functional import interpolate, normalize
from transformers import AutoModel

from .report import resamples

MODEL_ID = "facebook/dinov2-small"
SIDE = 112
MEAN, STD = (torch.tensor(values).view(3, 1, 1) for values in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))


class Features:
    def __init__(self, originals):
        self.model = AutoModel.from_pretrained(MODEL_ID).eval()
        self.real = self.of(originals[None])[0]

    @torch.no_grad()
    def of(self, results):
        """[seeds, pictures, 3, height, width] to [seeds, pictures, features]."""
        batches = (interpolate(((x + 1) / 2 - MEAN) / STD, SIDE, mode="bicubic") for x in results)
        return torch.stack([self.model(batch).pooler_output for batch in batches]).double()

    def distance(self, features):
        """Each picture's cosine distance to its own sharp original."""
        return 1 - (normalize(features, dim=-1) * normalize(self.real, dim=-1)).sum(-1).mean(0)

    def kid(self, features):
        """KID to the originals. A picture is never paired with its own original, so likeness earns nothing."""

        def kernel(a, b):
            return (a @ b.mT / a.shape[-1] + 1) ** 3

        terms = (kernel(features, features) + kernel(self.real, self.real) - 2 * kernel(features, self.real)).mean(0)

        def over(index):
            return terms[index][:, index][index[:, None] != index].mean()

        spread = torch.stack([over(index) for index in resamples(len(terms))]).nan_to_num().std()
        return float(over(torch.arange(len(terms)))), 1.96 * float(spread)
