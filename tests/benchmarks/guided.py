"""Tiny conditional models, trained on the spot, so that the benchmarks meet learned guidance too."""

import torch
from torch import nn

from lib_nc.demo import pictures

from . import data

SIDE, WIDTH, BATCH, STEPS = 16, 48, 64, 4000
# A 16 px crop stands for the low band of a 64 × 64 latent, where noise weighs a quarter as much.
SCALE = 4
SPREAD = 2
PHOTOS = ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png")
NO_PROMPT = len(PHOTOS)


class PromptedCrops(nn.Module):
    """A VE denoiser for crops of a few photos, each frame by itself. The prompt is the photo's number."""

    frames, log_sigmas = 1, (-0.1, 3.5)

    def __init__(self):
        super().__init__()
        self.prompt = nn.Embedding(NO_PROMPT + 1, WIDTH)
        self.level = nn.Sequential(nn.Linear(1, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
        self.enter, self.leave = nn.Conv2d(3, WIDTH, 2, 2), nn.ConvTranspose2d(WIDTH, 3, 2, 2)
        wide = [nn.Conv2d(WIDTH, WIDTH, 3, padding=reach, dilation=reach) for reach in (1, 2, 3, 1)]
        self.blocks = nn.ModuleList(nn.Sequential(nn.SiLU(), c, nn.SiLU(), nn.Conv2d(WIDTH, WIDTH, 1)) for c in wide)
        self.contexts = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH) for _ in wide)

    def forward(self, x, sigma, prompt):
        given = self.prompt(torch.as_tensor(prompt)) + self.level(sigma.log()[:, None])
        sigma = sigma.view(-1, 1, 1, 1)
        total = (sigma**2 + SPREAD**2).sqrt()
        h = self.enter(x / total)
        for block, context in zip(self.blocks, self.contexts, strict=True):
            seen = self.seen(h)
            h = h + block(seen + context(torch.cat([given, seen.mean((2, 3))], 1))[..., None, None])
        return (SPREAD / total) ** 2 * x + SPREAD * sigma / total * self.leave(h)

    def seen(self, h):
        return h

    def corners(self, count, places):
        """The top and the left of each frame in `count` clips."""
        return torch.randint(places, (2, count))

    def guided(self, prompt, scale):
        return lambda x, sigma: torch.lerp(self(x, sigma, NO_PROMPT), self(x, sigma, prompt), float(scale))


class PromptedClips(PromptedCrops):
    """The same for slow pans. Each channel learns how much a frame sees of each other frame."""

    frames, log_sigmas = 16, (-2, 3.5)
    prompts, shape = range(NO_PROMPT), (frames, 3, SIDE, SIDE)

    def __init__(self):
        super().__init__()
        times = torch.arange(self.frames)
        reaches = torch.logspace(-0.5, 1.5, WIDTH)[:, None, None]
        self.across = nn.Parameter((-(times - times[:, None]).abs() / reaches).softmax(2))

    def seen(self, h):
        return torch.einsum("cts,nschw->ntchw", self.across, h.unflatten(0, (-1, self.frames))).flatten(0, 1)

    def real(self, prompt, count):
        crops = all_crops()
        top, left = self.corners(count, crops.shape[2])
        return crops[prompt, :, top, left].transpose(0, 1).unflatten(0, (count, self.frames))

    def corners(self, count, places):
        pan = 4 * torch.randn(2, count, 1) * torch.linspace(-0.5, 0.5, self.frames)
        return (super().corners(count, places)[..., None] + pan).round().clamp(0, places - 1).long().flatten(1)


def all_crops():
    """[photos, colours, top, left, height, width]"""
    photos = (pictures.load(data.shipped("skimage", f"data/{name}")[0]).resize((48, 48)) for name in PHOTOS)
    return (SCALE * pictures.to_tensor(*photos)).unfold(2, SIDE, 1).unfold(3, SIDE, 1)


def train(kind, seed=0):
    torch.manual_seed(seed)
    crops = all_crops()
    model, clips = kind(), BATCH // kind.frames
    optimizer = torch.optim.Adam(model.parameters())
    rate = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=STEPS)
    for _ in range(STEPS):
        photo, (top, left) = torch.randint(NO_PROMPT, (clips,)), model.corners(clips, crops.shape[2])
        sigma = torch.empty(clips, 1, 1, 1).uniform_(*kind.log_sigmas).exp()
        prompt = photo.masked_fill(torch.rand(clips) < 0.2, NO_PROMPT)
        photo, sigma, prompt = (each.repeat_interleave(kind.frames, 0) for each in (photo, sigma, prompt))
        clean = crops[photo, :, top, left]
        error = model(clean + sigma * torch.randn_like(clean), sigma.flatten(), prompt) - clean
        optimizer.zero_grad()
        (error.square() * (sigma**-2 + SPREAD**-2)).mean().backward()
        optimizer.step()
        rate.step()
    return model
