"""Talks to a running WebUI, real or stand-in, that has this extension and the probe."""

import base64
import io
import json
import re
from contextlib import contextmanager
from dataclasses import dataclass

import av
import pytest
import requests
import torch
from PIL import Image, ImageDraw

from lib_nc.demo.pictures import SAMPLE, to_tensor
from tests import exact

NC, PRIOR = "Noise Calibration", "FreqPrior"
JOB = {"prompt": "a cat", "seed": 1, "steps": 10, "cfg_scale": 3, "width": 64, "height": 64, "sampler_name": "Euler"}
UNLISTED_OPTIONS = {"ad_only_selected_scripts": True}  # the API lists an extension's setting only once it is saved
HIRES = {"enable_hr": True, "hr_scale": 2, "hr_upscaler": "Latent", "denoising_strength": 0.7}


def encode(picture):
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


def decode(text):
    return Image.open(io.BytesIO(base64.b64decode(text)))


def photo(frame=0, side=64):
    return Image.open(SAMPLE).crop((12 * frame, 40, 12 * frame + 200, 240)).resize((side, side))


def pan(path, frames=17):
    """Write a clip of 128 × 72 that moves across the photo."""
    with av.open(str(path), "w") as file:
        stream, cat = file.add_stream("libx264", 25, width=128, height=72), Image.open(SAMPLE).resize((192, 192))
        for left in range(0, 2 * frames, 2):
            file.mux(stream.encode(av.VideoFrame.from_image(cat.crop((left, 50, left + 128, 122)))))
        file.mux(stream.encode())
    return path


def inpainting(**more):
    """The right half is repainted."""
    mask = Image.new("L", (64, 64))
    ImageDraw.Draw(mask).rectangle((32, 0, 64, 64), fill=255)
    return {"mask": encode(mask), "mask_blur": 0, "inpainting_fill": 1, "inpaint_full_res": False, **more}


def animatediff(frames=16, **more):
    settings = {"enable": True, "model": "nc-motion.safetensors", "video_length": frames, "batch_size": min(frames, 16)}
    return {"AnimateDiff": [{**settings, "format": ["PNG", "Frame"], **more}]}


class JobFailed(Exception):
    pass


@dataclass
class Result:
    images: list
    info: dict
    probe: dict

    def __post_init__(self):
        self.calls, params = self.probe["calls"], self.info["extra_generation_params"]
        self.status = "\n".join(text for key, text in params.items() if key.endswith("_status"))
        self.infotext = self.info["infotexts"][self.info.get("index_of_first_image", 0)]

    @property
    def latent(self):
        return torch.cat([torch.tensor(batch) for batch in self.probe["outputs"]])

    @property
    def reference(self):
        return torch.cat([torch.tensor(batch) for batch in self.probe["inputs"]])

    @property
    def drift(self):
        return (self.shapes(self.latent) - self.shapes(self.reference)).square().mean(1)

    @property
    def pictures(self):
        return to_tensor(*(decode(image).convert("RGB") for image in self.images))

    def shapes(self, latent, cutoff=0.5):
        return exact.shapes(latent, torch.tensor(self.probe["brightness"]), cutoff)

    def entry(self, title=NC, infotext=None):
        found = re.search(f'(?:^|, ){title}: "([^"]*)"', self.infotext if infotext is None else infotext)
        return found and found[1]


class Host:
    def __init__(self, url):
        self.url = url.rstrip("/")
        self.get("nc-probe")  # its route comes up last
        options = self.get("sdapi/v1/options")
        self.is_forge_main_or_neo, self.is_neo = "forge_preset" in options, "refiner_use_steps" in options
        self.is_forge = self.has("Never OOM Integrated")
        self.checkpoints = {model["model_name"]: model["title"] for model in self.get("sdapi/v1/sd-models")}
        self.samplers = [sampler["name"] for sampler in self.get("sdapi/v1/samplers")]

    def get(self, path):
        answer = requests.get(f"{self.url}/{path}", timeout=600)
        answer.raise_for_status()
        return answer.json()

    def post(self, path, body):
        answer = requests.post(f"{self.url}/{path}", json=body, timeout=3600)
        if not answer.ok:
            raise JobFailed(f"{answer.status_code} {answer.text}")
        return answer.json()

    def has(self, script):
        return script.lower() in self.get("sdapi/v1/scripts")["img2img"]

    def need(self, script):
        if not self.has(script):
            pytest.skip(f"this WebUI has no {script}")

    def title(self, checkpoint):
        if checkpoint not in self.checkpoints:
            pytest.skip(f"this WebUI has no checkpoint {checkpoint}")
        return self.checkpoints[checkpoint]

    def control_model(self):
        """ControlNet's names for no preprocessor, and for our model."""
        model = next((name for name in self.get("controlnet/model_list")["model_list"] if "nc-control" in name), None)
        return "None" if self.is_forge else "none", model

    def control_unit(self, **settings):
        self.need("ControlNet")
        module, model = self.control_model()
        if self.is_neo:  # with the Pillow that it pins, its API fails on any extra picture in a result
            settings["save_detected_map"] = False
        return {"ControlNet": [{"enabled": True, "module": module, "model": model, **settings}]}

    def load(self, checkpoint):
        self.title(checkpoint)
        if self.is_neo:  # a page that opens there switches to its UI preset's checkpoint
            self.post("sdapi/v1/options", {"forge_preset": "sd", "forge_checkpoint_sd": self.title(checkpoint)})
        if not (self.get("sdapi/v1/options")["sd_model_checkpoint"] or "").startswith(f"{checkpoint}."):
            self.post("sdapi/v1/options", {"sd_model_checkpoint": f"{checkpoint}.safetensors"})

    @contextmanager
    def options(self, **values):
        """Not `override_settings`, which leaks into later jobs."""
        before = UNLISTED_OPTIONS | self.get("sdapi/v1/options")
        if missing := values.keys() - before.keys():
            pytest.skip(f"this WebUI has no setting {missing}")
        self.post("sdapi/v1/options", values)
        try:
            yield
        finally:
            self.post("sdapi/v1/options", {key: before[key] for key in values})

    def run(self, tab, body, nc=None, prior=None, scripts=None, **probe):
        """`nc` and `prior` are our scripts' arguments: one value or dict, or a list."""
        given = {NC: nc, PRIOR: prior, **(scripts or {})}
        if self.is_forge and "AnimateDiff" in given:
            # That branch needs a folder with a file for each frame, and only its Batch tab can set `is_i2i_batch`.
            settings = given["AnimateDiff"][0] | {"video_path": "modules"}
            given["AnimateDiff"], probe["batch_tab"] = settings, settings.pop("is_i2i_batch", False)
        always = {name: {"args": a if isinstance(a, list) else [a]} for name, a in given.items() if a is not None}
        self.post("nc-probe", {"exact": True, "thumbnails": True, **probe})
        answer = self.post(f"sdapi/v1/{tab}", {**body, "alwayson_scripts": always})
        return Result(answer["images"], json.loads(answer["info"]), self.record())

    def record(self):
        """The probe's record. A WebUI only prints a script's error, and a job without that script proves nothing."""
        record = self.get("nc-probe")
        assert not record["swallowed"], "\n".join(record["swallowed"])
        return record

    def txt2img(self, nc=None, *, prior=None, scripts=None, probe=None, **fields):
        if self.is_forge_main_or_neo:  # the API fails without these
            fields = {"hr_additional_modules": ["Use same choices"], "hr_cfg": 3, **fields}
        return self.run("txt2img", JOB | fields, nc, prior, scripts, **(probe or {}))

    def img2img(self, nc=None, *, scripts=None, probe=None, **fields):
        body = JOB | {"init_images": [encode(photo())], "denoising_strength": 0.7} | fields
        return self.run("img2img", body, nc, None, scripts, **(probe or {}))

    def defaults(self, script, tab="img2img"):
        """The default arguments of one of the host's scripts, with their descriptions."""
        self.need(script)
        infos = self.get("sdapi/v1/script-info")
        return next(i["args"] for i in infos if i["name"] == script.lower() and i["is_img2img"] == (tab == "img2img"))

    def arguments(self, script, changes, tab="img2img"):
        """A script's positional arguments: its defaults, with `changes` made by label, whatever its capitals."""
        described = [(str(arg["label"]).lower(), arg["value"]) for arg in self.defaults(script, tab)]
        changes = {label.lower(): value for label, value in changes.items()}
        assert changes.keys() <= dict(described).keys(), list(dict(described))
        return [changes.get(label, value) for label, value in described]
