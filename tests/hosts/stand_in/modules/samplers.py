"""Models, the guided denoiser and samplers, with the hosts' calling conventions."""

import inspect
from types import SimpleNamespace

import torch
from k_diffusion import sampling

from tests import exact

from . import callbacks, shared

# Latent shapes without height and width. The flow models have Forge Neo's layouts.
CHECKPOINTS = {
    "nc-eps": ("epsilon", (4,)),
    "nc-v": ("v_prediction", (4,)),
    "nc-flow": ("const", (16,)),
    "nc-flow-5d": ("const", (16, 1)),
    "nc-image-to-video": ("const", (16, 3)),
    "nc-pixel-decoder": ("const", (3,)),
}


class Interrupted(BaseException):
    pass


def load(name):
    kind, shape = CHECKPOINTS[name]
    sigmas = torch.arange(1, 1001) / 1000 if kind == "const" else exact.sd_sigmas()
    predictor = SimpleNamespace(prediction_type=kind, sigmas=sigmas, sigma_max=sigmas[-1])
    network = SimpleNamespace(predictor=predictor, diffusion_model=SimpleNamespace(forward=lambda x, t: x.tanh()))
    shared.sd_model = SimpleNamespace(
        forge_objects=SimpleNamespace(unet=SimpleNamespace(model=network)),
        sd_checkpoint_info=SimpleNamespace(name=name),
        alphas_cumprod=1 / (1 + sigmas**2),
        latent_shape=shape,
    )


def ddim(model, x, timesteps, extra_args, callback, disable):
    levels = model.inner_model.sigmas[timesteps]
    for step, index in enumerate(range(len(timesteps) - 1, 0, -1)):
        (a, b), (next_a, next_b) = exact.weights("VP", levels[index]), exact.weights("VP", levels[index - 1])
        noise = model(x, timesteps[index] * x.new_ones(len(x)), **extra_args)
        x = next_a * (x - b * noise) / a + next_b * noise
        callback({"i": step})
    return x


SAMPLERS = {
    "Euler": sampling.sample_euler,
    "Euler a": sampling.sample_euler_ancestral,
    "DPM++ 2M": sampling.sample_dpmpp_2m,
    "Heun": sampling.sample_heun,
    "DPM fast": sampling.sample_dpm_fast,
    "DDIM": ddim,
}


class Sampler:
    """It is its own guided denoiser too."""

    def __init__(self, name):
        self.func, self.network = SAMPLERS[name], shared.sd_model.forge_objects.unet.model
        self.inner_model = SimpleNamespace(sigmas=self.network.predictor.sigmas, inner_model=shared.sd_model)
        self.flow = self.network.predictor.prediction_type == "const"
        self.by_timestep = name == "DDIM"
        self.schedule = "VP" if self.by_timestep else "flow" if self.flow else "VE"

    def __call__(self, x, level, cond, uncond):
        state, table = shared.state, self.inner_model.sigmas
        if state.interrupted or state.skipped:
            raise Interrupted
        for callback in callbacks["cfg_denoiser"]:
            steps = {"sampling_step": state.sampling_step, "total_sampling_steps": state.sampling_steps}
            callback(SimpleNamespace(sigma=level, denoiser=self, **steps))
        sigma = exact.column(table[level.long()] if self.by_timestep else level, x)
        a, b = exact.weights(self.schedule, sigma)
        if self.flow:
            clean = x - sigma * self.network.diffusion_model.forward(x, 1000 * level)
        else:
            unit_a, unit_b = exact.weights("VP", sigma)
            unit, timestep = x / a * unit_a, (table - sigma.flatten()[:, None]).abs().argmin(1)
            output, v = self.network.diffusion_model.forward(unit, timestep), self.network.predictor.prediction_type
            clean = unit_a * unit - unit_b * output if v == "v_prediction" else (unit - unit_b * output) / unit_a
        if self.nmask is not None:
            torch.rand(1)  # Forge's inpainting draws from the global generator
            clean = torch.lerp(self.init_latent, clean, self.nmask.float())
        self.last_latent, self.step = clean, self.step + 1
        return (x - a * clean) / b if self.by_timestep else clean

    def sample(self, p, x):
        return self._run(p, None, x, p.steps)

    def sample_img2img(self, p, x, noise):
        return self._run(p, x, noise, int(min(p.denoising_strength, 0.999) * p.steps) + 1)

    def _run(self, p, latent, noise, steps):
        table, clean = self.inner_model.sigmas, 0 if latent is None else latent
        timesteps = torch.arange(1, 1000, 1000 // p.steps)[:steps]
        sigmas = torch.cat([table[torch.linspace(999, 0, p.steps).long()][-steps:], torch.zeros(1)])
        a, b = exact.weights(self.schedule, table[timesteps[-1]] if self.by_timestep else sigmas[0])
        x = a * clean + b * noise
        if latent is not None:  # DDIM starts one timestep below the noise that it added
            timesteps = timesteps[:-1]
            x += shared.opts.img2img_extra_noise * (a if self.by_timestep else 1) * noise
        offered = {
            "timesteps": timesteps,
            "sigmas": sigmas,
            "sigma_max": sigmas[0],
            "sigma_min": sigmas[-2],
            "n": steps,
        }
        options = {key: value for key, value in offered.items() if key in inspect.signature(self.func).parameters}
        self.nmask, self.init_latent, self.last_latent = p.nmask, latent, x if latent is None else latent
        self.step, self.steps, self.total_steps = 0, steps, steps * (2 if self.func.__name__ == "sample_heun" else 1)
        prompts = {"cond": None, "uncond": None}
        shared.state.sampling_step, shared.state.sampling_steps = 0, steps

        def callback(step):
            shared.state.sampling_step = step["i"]

        try:
            return self.func(self, x, extra_args=prompts, disable=True, callback=callback, **options)
        except Interrupted:
            return self.last_latent
