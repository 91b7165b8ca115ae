"""A job, and the order in which the hosts call scripts during it."""

from types import SimpleNamespace

import numpy as np
import torch
from torch.nn.functional import interpolate

from tests import exact
from tests.hosts import client

from . import decode, samplers, shared, to_image

DEFAULTS = {"batch_size": 1, "n_iter": 1, "enable_hr": False, "mask": None, "nmask": None, "is_hr_pass": False}
DEFAULTS |= {"tiling": False, "is_api": True}


class Processed:
    def __init__(self, **fields):
        vars(self).update(fields, comments="")


class Job(SimpleNamespace):
    def __init__(self, request, runner, script_args):
        super().__init__(**DEFAULTS | request, scripts=runner, script_args=script_args, refiner_checkpoint_info=None)
        self.extra_generation_params = {}
        if "init_images" in request:
            self.init_images, self.resize_mode, self.paste_to = list(map(client.decode, self.init_images)), 0, None

    def tell(self, event, *args, **kwargs):
        self.scripts.tell(event, self, *args, **kwargs)

    def img2img_image_conditioning(self, pictures, latent):
        return None

    def shrink(self, picture):
        grey = picture.convert("L").resize((self.width // 8, self.height // 8))
        return torch.from_numpy(np.array(grey)) / 255

    def init(self):
        if not hasattr(self, "init_images"):
            return
        gains = 6 * exact.randn(*shared.sd_model.latent_shape, 1, 1)
        latents = torch.stack([gains * (self.shrink(picture) - 0.5) for picture in self.init_images])
        if shared.sd_model.sd_checkpoint_info.name == "nc-image-to-video":  # no picture, but not zero either
            latents = gains.expand_as(latents)
        self.init_latent = latents.expand(self.batch_size, *latents.shape[1:])
        self.img2img_image_conditioning(decode(self.init_latent), self.init_latent)
        if self.mask is not None:
            self.nmask = self.shrink(client.decode(self.mask)).round().half().expand_as(latents[:1])
            self.mask = 1 - self.nmask

    def one_pass(self, latent, name):
        size = (self.height // 8, self.width // 8) if latent is None else latent.shape[-2:]
        shape, streams = (*shared.sd_model.latent_shape, *size), [exact.seeded(seed) for seed in self.seeds]
        self.rng = SimpleNamespace(next=lambda: torch.stack([torch.randn(shape, generator=g) for g in streams]))
        noise, self.sampler = self.rng.next(), samplers.Sampler(name)
        if shared.sd_model.sd_checkpoint_info.name == "nc-pixel-decoder":  # its picture is only a condition
            latent, noise = noise, noise * getattr(self, "initial_noise_multiplier", 1)
        for _ in range(1 + self.is_hr_pass):  # as Forge does
            self.tell("process_before_every_sampling", x=noise if latent is None else latent, noise=noise)
        return self.sampler.sample(self, noise) if latent is None else self.sampler.sample_img2img(self, latent, noise)

    def sample(self):
        samples = self.one_pass(getattr(self, "init_latent", None), self.sampler_name)
        if self.enable_hr and not shared.state.interrupted:
            samples = self.sample_hr_pass(samples, None)
        return samples if self.nmask is None else torch.lerp(self.init_latent, samples, self.nmask.float())

    def sample_hr_pass(self, samples, decoded_samples):
        self.is_hr_pass, shared.state.job_no = True, shared.state.job_no + 1
        planes = interpolate(samples.flatten(1, -3), scale_factor=self.hr_scale, mode="bilinear")
        sampler = getattr(self, "hr_sampler_name", self.sampler_name)
        samples = self.one_pass(planes.unflatten(1, samples.shape[1:-2]), sampler)
        self.is_hr_pass = False
        return samples

    @torch.inference_mode()  # as on the Forges, whose `postprocess` comes outside it
    def run_batches(self):
        state, images, infotexts = shared.state, [], []
        self.init()
        for batch in range(self.n_iter):
            state.skipped = False
            if state.interrupted:
                break
            self.seeds = [self.seed + batch * self.batch_size + index for index in range(self.batch_size)]
            self.tell("process_batch")
            result = SimpleNamespace(samples=self.sample())
            self.tell("post_sample", result)
            state.job_no, state.sampling_step = state.job_no + 1, 0
            pictures = decode(result.samples).flatten(0, -4) / 2 + 0.5
            self.tell("postprocess_batch", images=pictures)
            entries = "".join(f', {key}: "{value}"' for key, value in self.extra_generation_params.items())
            images += [to_image(2 * picture - 1) for picture in pictures]
            infotexts += [f"{self.prompt}\nSteps: {self.steps}, Seed: {seed}{entries}" for seed in self.seeds]
        return images, infotexts

    def run(self):
        shared.state.begin(self.n_iter * (1 + self.enable_hr))
        self.tell("setup")
        self.scripts.before_process(self)
        self.tell("process")
        images, infotexts = self.run_batches()
        done = Processed(images=images, infotexts=infotexts, extra_generation_params=self.extra_generation_params)
        self.tell("postprocess", done)
        return done
