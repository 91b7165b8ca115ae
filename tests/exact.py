"""Models whose ideal denoiser is known in closed form, and the measures taken on them.

Nothing here uses the product's code, so that tests compare it with something independent.
"""

import torch


def seeded(seed):
    return torch.Generator().manual_seed(seed)


def randn(*shape, seed=0):
    return torch.randn(*shape, generator=seeded(seed))


def radius(height, width):
    return torch.hypot(2 * torch.fft.fftfreq(height)[:, None], 2 * torch.fft.fftfreq(width)[None])


def low(x, cutoff=0.5):
    return torch.fft.ifft2(torch.fft.fft2(x.float()) * (radius(*x.shape[-2:]) < cutoff)).real


def drift(x, reference, cutoff=0.5):
    """The low band's mean squared error, for each batch item."""
    return low(x - reference, cutoff).square().flatten(1).mean(1)


def shapes(latent, brightness, cutoff=0.5):
    """The coarse pattern of a latent's brightness, at unit loudness, with no wrapping around."""
    pattern = torch.einsum("bc...,c->b...", latent.float(), brightness / brightness.norm())
    pattern = pattern / column(latent.flatten(1).float().square().mean(1).sqrt(), pattern)
    height, width = pattern.shape[-2:]
    pattern = torch.cat([pattern, pattern.flip(-1)], -1)
    coarse = low(torch.cat([pattern, pattern.flip(-2)], -2), cutoff)[..., :height, :width]
    return (coarse - coarse.mean((-2, -1), keepdim=True)).flatten(1)


def blur(x, deviation):
    reach = int(3 * deviation)
    kernel = (-0.5 * (torch.arange(-reach, reach + 1) / deviation) ** 2).softmax(0)
    planes = torch.nn.functional.pad(x.reshape(-1, 1, *x.shape[-2:]), (reach,) * 4, mode="reflect")
    for shape in ((1, 1, 1, -1), (1, 1, -1, 1)):
        planes = torch.nn.functional.conv2d(planes, kernel.view(shape))
    return planes.view(x.shape)


def detail(pictures):
    """Each picture's energy above a blur of 1.5 px."""
    return (pictures - blur(pictures, 1.5)).square().flatten(1).mean(1)


def picture_drift(pictures, inputs):
    """1000 times the mean squared difference after a blur of 6 px, as if the pixels were in 0..1."""
    return 1000 * blur((pictures - inputs) / 2, 6).square().flatten(1).mean(1)


def relit(pictures):
    """Warmer, and lit from the right."""
    light = torch.tensor([1.12, 1, 0.85]).view(3, 1, 1) * torch.linspace(0.8, 1.2, pictures.shape[-1])
    return ((pictures + 1) * light + 0.04).clamp(0, 2) - 1


def blue(pictures):
    return pictures + torch.tensor([-0.4, 0, 0.4]).view(3, 1, 1)


def night(pictures):
    return 0.4 * blue(pictures) - 0.5


def bent(pictures, pixels):
    """Everything is moved along a slow wave."""
    size = pictures.shape[-1]
    across = torch.linspace(-1, 1, size)
    wave = 2 * pixels / size * (5 * across).sin()
    grid = torch.stack([across + wave[:, None], across[:, None] + wave], -1).expand(len(pictures), -1, -1, -1)
    return torch.nn.functional.grid_sample(pictures, grid, padding_mode="border", align_corners=True)


def share_arrived(ours, plain, inputs):
    """How much of plain's change of each picture's colours we have too."""
    got, wanted = ((x - inputs).mean((-2, -1)) for x in (ours, plain))
    return (got * wanted).sum(1) / wanted.square().sum(1)


def shape_change(pictures, inputs, deviation):
    """1 less the correlation of the two brightnesses, after a blur."""
    a, b = (blur(x.mean(1), deviation).flatten(1) for x in (pictures, inputs))
    return 1 - torch.cosine_similarity(a - a.mean(1, keepdim=True), b - b.mean(1, keepdim=True))


def column(sigma, x):
    return torch.as_tensor(sigma).to(x.device, torch.float32).reshape(-1, *[1] * (x.ndim - 1))


def texture_power(height, width):
    """A spectrum that falls like a photograph's."""
    return 0.03 / (radius(height, width) + 0.05) ** 2


def wiener(x, sigma):
    """The exact VE denoiser for Gaussian pictures with that spectrum, at any shape."""
    power = texture_power(*x.shape[-2:]).to(x.device)
    gain = power / (power + column(sigma, x) ** 2)
    return torch.fft.ifft2(torch.fft.fft2(x.float()) * gain).real.to(x.dtype)


def steered(end, start, start_sigma):
    """The Gaussian VE denoiser, with real latents' spectrum, whose deterministic run from `start` ends at `end`."""
    power = (0.22 + 0.09 / (radius(*end.shape[-2:]) ** 2 + 0.002) ** 0.9).to(end.device)
    passed = (power / (power + start_sigma**2)).sqrt()
    mean = (torch.fft.fft2(end.float()) - passed * torch.fft.fft2(start.float())) / (1 - passed)

    def denoiser(x, sigma):
        gain = power / (power + column(sigma, x) ** 2)
        return torch.fft.ifft2(mean + gain * (torch.fft.fft2(x.float()) - mean)).real.to(x.dtype)

    return denoiser


def guided_gaussian(scale, spread):
    """The condition narrows or widens the pictures' spread, so guidance lowers or raises the model's gain."""
    return lambda x, sigma: torch.lerp(wiener(x, sigma), wiener(x - 0.5, sigma / spread) + 0.5, scale)


class Mixture:
    """A few smooth scenes, each with Gaussian texture on it. Calling it is the exact VE denoiser."""

    def __init__(self, shape=(4, 16, 16), scenes=6, spread=1.0, seed=0):
        self.means = spread * low(randn(scenes, *shape, seed=seed), 0.3) * 2
        self.power = texture_power(*shape[-2:])

    def sample(self, count, seed=0):
        white = torch.fft.fft2(randn(count, *self.means.shape[1:], seed=1000 + seed))
        return self.means[torch.arange(count) % len(self.means)] + torch.fft.ifft2(white * self.power.sqrt()).real

    def __call__(self, x, sigma, scenes=slice(None)):
        means = self.means[scenes]
        away = torch.fft.fft2(x[:, None] - means, norm="ortho")
        variance = self.power + column(sigma, away) ** 2
        weights = (-0.5 * (away.abs() ** 2 / variance).sum((2, 3, 4))).softmax(1)
        each = means + torch.fft.ifft2(away * self.power / variance, norm="ortho").real
        return (weights[..., None, None, None] * each).sum(1)

    def guided(self, scale):
        """Classifier-free guidance toward the first two scenes."""
        return lambda x, sigma: torch.lerp(self(x, sigma), self(x, sigma, slice(0, 2)), float(scale))


def weights(schedule, sigma):
    if schedule == "VP":
        return (1 + sigma**2) ** -0.5, sigma * (1 + sigma**2) ** -0.5
    return (1 - sigma if schedule == "flow" else 1 + 0 * sigma), sigma


def on_schedule(denoiser, schedule):
    """The same model, for latents mixed by another schedule."""

    def converted(x, sigma):
        a, b = weights(schedule, column(sigma, x))
        a = a.clamp(min=1e-6)
        return denoiser(x / a, (b / a).flatten())

    return converted


def ddim(model, x, sigmas, schedule="VP", **_):
    """DDIM for any schedule, on a model that returns x0."""
    for sigma, following in zip(sigmas[:-1], sigmas[1:], strict=True):  # noqa: RUF007
        (a, b), (next_a, next_b) = weights(schedule, sigma), weights(schedule, following)
        x0 = model(x, sigma * x.new_ones(len(x)))
        x = next_a * x0 + next_b * (x - a * x0) / b
    return x


def paper_calibration(denoiser, reference, noise, a, b, sigma, iterations, cutoff):
    """Algorithm 1 of the paper, step by step, with its noise prediction and its two high-pass filters."""
    for _ in range(iterations):
        x = a * reference + b * noise
        eps = (x - a * denoiser(x, torch.full((len(x),), float(sigma)))) / b
        x0 = (x - b * eps) / a
        noise = eps + a / b * ((x0 - low(x0, cutoff)) - (reference - low(reference, cutoff)))
    return noise


class Counted:
    """Records the noise level of each call."""

    def __init__(self, denoiser):
        self.denoiser, self.levels = denoiser, []

    def __call__(self, x, sigma):
        self.levels.append(float(sigma.flatten()[0]))
        return self.denoiser(x, sigma)


def sd_sigmas(animatediff=False):
    """Stable Diffusion's sigma at each timestep, or with the linear betas that AnimateDiff swaps in."""
    root = 1 if animatediff else 2
    betas = torch.linspace(0.00085 ** (1 / root), 0.012 ** (1 / root), 1000, dtype=torch.float64) ** root
    return (1 / (1 - betas).cumprod(0) - 1).sqrt().float()
