"""A test-only extension. It seeds the global RNG, records each model call, swaps in an exact denoiser, injects faults.

Tests arm it with POST /nc-probe and read its record with GET /nc-probe. Never install it in a WebUI that you use.
"""

import base64
import gc
import inspect
import io
import runpy
import time
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import torch
from modules import errors, script_callbacks, scripts, sd_samplers_common, sd_vae_approx, shared
from PIL import Image

exact = runpy.run_path(str(Path(__file__).resolve().parents[3] / "exact.py"))
orders, after_sampling, after_job = {}, [], []
record = {"calls": [], "inputs": [], "outputs": [], "random": []}


def swap(owner, name, value, undo=after_sampling):
    if name in vars(owner) or name in getattr(owner, "_modules", ()):
        before = getattr(owner, name)
        undo.append(lambda: setattr(owner, name, before))
    else:
        undo.append(lambda: vars(owner).pop(name, None))
    setattr(owner, name, value)


def restore(undo=after_sampling):
    while undo:
        undo.pop()()


def network():
    model = shared.sd_model
    return model.forge_objects.unet.model if hasattr(model, "forge_objects") else model.model


def ideal(x, sigma):
    """The estimate for Gaussian pictures, or of a model whose plain run ends at the picture that was ordered."""
    if "end" not in orders:
        return exact["wiener"](x, sigma)
    if "steered" not in orders:
        orders["steered"] = exact["steered"](orders["end"], x[:1], float(sigma.flatten()[0]))
    return orders["steered"](x, sigma)


def exact_unet(x, timesteps, *_args, **_kwargs):
    """What an ideal UNet for Gaussian pictures returns: noise, v or a flow's velocity."""
    x = x if orders.get("all_channels") else x[:, :4]
    levels = getattr(network(), "predictor", None) or getattr(network(), "model_sampling", None)
    kind = getattr(levels, "prediction_type", "")
    if kind == "const":
        time = exact["column"](timesteps / 1000, x)
        return (x - exact["on_schedule"](exact["wiener"], "flow")(x, time)) / time
    table = levels.sigmas if levels else (1 / shared.sd_model.alphas_cumprod.float() - 1).sqrt()
    sigma = exact["column"](table.to(x.device)[timesteps.round().long().clamp(0, 999)], x)
    a, b = exact["weights"]("VP", sigma)
    clean = ideal(x / a, sigma)
    noise = (x - a * clean) / b
    names = [kind, getattr(shared.sd_model, "parameterization", ""), *(c.__name__ for c in type(levels).__mro__)]
    return a * noise - b * clean if {"v", "v_prediction", "V_PREDICTION"} & set(names) else noise


def flow_predictor(shift):
    from backend.modules.k_prediction import PredictionDiscreteFlow

    if "shift" in inspect.signature(PredictionDiscreteFlow).parameters:
        return PredictionDiscreteFlow(shift=shift)
    return PredictionDiscreteFlow(SimpleNamespace(sampling_settings={"shift": shift}))


def add_time_axis():
    """Send Forge Neo down its path for Qwen-Image, whose VAE has a time axis, with the loaded model's VAE."""
    from modules import sd_models

    sd_models.forge_model_reload()
    model = shared.sd_model
    encode, decode = model.encode_first_stage, model.decode_first_stage
    swap(model, "is_wan", True, after_job)
    swap(model, "encode_first_stage", lambda pictures: encode(pictures).unsqueeze(2), after_job)
    swap(model, "decode_first_stage", lambda latent: decode(latent.squeeze(2)).unsqueeze(1), after_job)


def with_faults(forward):
    def faulty(*args, **kwargs):
        output = forward(*args, **kwargs)
        fault = orders.get("fault") if len(record["calls"]) - 1 == orders.get("at") else None
        if fault == "memory":
            raise torch.cuda.OutOfMemoryError("injected: out of memory")
        if fault in ("interrupt", "skip"):
            getattr(shared.state, fault)()
        for _ in range(300 * (fault == "wait")):  # for the test to press Interrupt
            if not (shared.state.interrupted or shared.state.stopping_generation):
                time.sleep(0.1)
        if fault == "bias":
            return output + 3
        return output * torch.nan if fault == "nan" else output

    return faulty


def on_call(params):
    state = shared.state
    record["calls"].append(
        {
            "level": float(params.sigma[0]),
            "step": params.denoiser.step,
            "host_step": [params.sampling_step, params.total_sampling_steps],
            "checkpoint": shared.sd_model.sd_checkpoint_info.name,
            "job": [state.job_no, state.job_count],
            "text": state.textinfo,
        }
    )
    if "refiner_prompt" in orders:
        record["calls"][-1]["prompt"] = checksum(params.text_cond)


def checksum(tensor):
    return zlib.crc32(tensor.cpu().numpy().tobytes())


class Probe(scripts.Script):
    def title(self):
        return "NC probe"

    def show(self, is_img2img):
        return scripts.AlwaysVisible

    def ui(self, is_img2img):
        return []

    def before_process(self, p, *args):
        restore(after_job)
        if orders.get("time_axis"):
            add_time_axis()

    def process(self, p, *args):
        torch.manual_seed(0)  # the VAE encoder and Forge's inpainting draw from it
        if orders.get("batch_tab"):
            script = next(script for script in p.scripts.alwayson_scripts if script.title() == "AnimateDiff")
            p.script_args[script.args_from].is_i2i_batch = True

    def process_batch(self, p, *args, **kwargs):
        restore()
        unet = network().diffusion_model
        if "ends_at" in orders:
            pixels = np.array(Image.open(io.BytesIO(base64.b64decode(orders["ends_at"]))).convert("RGB"))
            orders["end"] = sd_samplers_common.images_tensor_to_samples(torch.tensor(pixels).movedim(2, 0)[None] / 255)
        if orders.get("exact") or orders.get("fault"):
            swap(unet, "forward", with_faults(exact_unet if orders.get("exact") else unet.forward))
        if "flow_shift" in orders:
            swap(network(), "predictor", flow_predictor(orders["flow_shift"]))
            if p.sampler is not None:
                swap(p.sampler.model_wrap, "predictor", network().predictor)

    def process_before_every_sampling(self, p, *args, **kwargs):
        if (hasattr(p, "init_images") or p.is_hr_pass) and kwargs["x"].tolist() not in record["inputs"][-1:]:
            record["inputs"].append(kwargs["x"].tolist())
        if "refiner_prompt" in orders:  # the test models share a text encoder, so their encodings would be equal
            p.prompts = [orders["refiner_prompt"]] * len(p.prompts)
        channels = kwargs["x"].shape[1]
        each_channel = torch.eye(channels, device="cpu").view(1, channels, 1, channels)
        record["brightness"] = sd_vae_approx.cheap_approximation(each_channel).sum(1).flatten().tolist()
        if p.is_hr_pass:  # its result is decoded before any callback sees it
            original = p.sampler.sample_img2img
            if not hasattr(p.sampler, "probed"):
                p.sampler.probed = True
                p.sampler.sample_img2img = lambda *a, **k: keep(original(*a, **k))

    def post_sample(self, p, result, *args):
        streams = [torch.get_rng_state(), *torch.cuda.get_rng_state_all(), p.rng.next()]
        record["random"].append([checksum(stream) for stream in streams])
        if not p.is_hr_pass and not getattr(p, "enable_hr", False):
            keep(result.samples)
            if orders.get("thumbnails"):  # decoding takes longer than an exact denoiser's whole run
                result.samples = result.samples[..., :1, :2]  # Forge's VAE fails on a single point under CUDA
        restore()


def keep(latent):
    record["outputs"].append(latent.nan_to_num(1e9, 1e9, -1e9).tolist())
    return latent


def arm(body: dict):
    restore()
    orders.clear()
    orders.update(body)
    errors.exception_records.clear()
    record.update(calls=[], inputs=[], outputs=[], random=[])


def report():
    swallowed = [f"{error['traceback'][-1][0]}: {error['exception']}" for error in errors.exception_records]
    return {**record, "swallowed": swallowed, "progress_text": shared.state.textinfo}


def memory():
    arm({})
    gc.collect()
    tensors = sum(issubclass(type(thing), torch.Tensor) for thing in gc.get_objects())
    return {"tensors": tensors, "resident": psutil.Process().memory_info().rss + torch.cuda.memory_allocated()}


def add_routes(_ui, app):
    app.add_api_route("/nc-probe", arm, methods=["POST"])
    app.add_api_route("/nc-probe", report)
    app.add_api_route("/nc-probe/memory", memory)


script_callbacks.on_cfg_denoiser(on_call)
script_callbacks.on_app_started(add_routes)
