"""A stand-in for the WebUI's `modules`: the little of it that we touch, on real k-diffusion and real Gradio.

Unlike a WebUI it lets a script's exception fail the job, so that no test passes over one.
"""

from collections import defaultdict
from types import SimpleNamespace

import gradio as gr
import torch
from PIL import Image


class State(SimpleNamespace):
    def begin(self, jobs):
        vars(self).update(job_no=0, job_count=jobs, sampling_step=0, sampling_steps=0, textinfo=None)
        self.interrupted = self.skipped = False

    def interrupt(self):
        self.interrupted = True

    def skip(self):
        self.skipped = True


class Script:
    controls = infotext_fields = None

    def __getattr__(self, name):
        if name.startswith(("setup", "before", "process", "post")):
            return lambda *args, **kwargs: None
        raise AttributeError(name)


class Runner:
    def __init__(self):
        self.alwayson_scripts = []

    def tell(self, event, p, *args, **kwargs):
        for script in self.alwayson_scripts:
            getattr(script, event)(p, *args, *p.script_args[script.args_from : script.args_to], **kwargs)

    def before_process(self, p):
        self.tell("before_process", p)


def input_accordion(value, label, elem_id):
    """A function, as on Forge. Entering it gives the checkbox, and opens the accordion for children."""
    checkbox = gr.Checkbox(value, label=label, elem_id=f"{elem_id}-checkbox")

    class Opened(gr.Accordion):
        def __enter__(self):
            super().__enter__()
            return checkbox

        def get_block_name(self):
            return "accordion"

    return Opened(label, open=False, elem_id=elem_id)


@torch.inference_mode()
def decode(latents, approximation=0):
    """Colours from -1 to 1. A latent with a time axis gives [batch, time, colour, height, width], as on Forge Neo."""
    return latents[:, :3].movedim(1, -3) / 3


def to_image(colours):
    return Image.fromarray((colours * 127.5 + 127.5).round().clamp(0, 255).byte().permute(1, 2, 0).numpy())


callbacks = defaultdict(list)
shared = SimpleNamespace(
    state=State(textinfo=None),
    opts=SimpleNamespace(img2img_extra_noise=0.0, sd_model_checkpoint="nc-eps.safetensors"),
    sd_model=None,
)
scripts = SimpleNamespace(
    Script=Script,
    AlwaysVisible=True,
    scripts_data=[],
    scripts_txt2img=Runner(),
    scripts_img2img=Runner(),
)
script_callbacks = SimpleNamespace(
    **{
        f"on_{event}": callbacks[event].append
        for event in ("before_ui", "app_started", "after_component", "cfg_denoiser")
    }
)
ui_components = SimpleNamespace(InputAccordion=input_accordion)
infotext_utils = SimpleNamespace(PasteField=lambda control, reader: (control, reader))
errors = SimpleNamespace(exception_records=[])
devices = SimpleNamespace(dtype_vae=torch.float32)
sd_samplers_common = SimpleNamespace(samples_to_images_tensor=decode)
sd_vae_approx = SimpleNamespace(cheap_approximation=decode)
images = SimpleNamespace()
