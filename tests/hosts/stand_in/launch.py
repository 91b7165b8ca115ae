"""`python launch.py PORT` serves the stand-in host's page and API on loopback."""

import json
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import gradio as gr
import uvicorn
from fastapi import FastAPI
from fastapi.responses import HTMLResponse, JSONResponse
from modules import Script, animatediff, callbacks, level_scaler, processing, samplers, scripts, shared

from tests.hosts.client import encode

ROOT = Path(__file__).resolve().parents[3]
ALWAYS_ON = ("freqprior.py", "noise_calibration.py")
RUNNERS = {"txt2img": scripts.scripts_txt2img, "img2img": scripts.scripts_img2img}
PAGE_HELPERS = """
const gradioApp = () => document, onAfterUiUpdate = () => {};
function onUiLoaded(run) { document.querySelector("#img2img_steps") ? run() : setTimeout(onUiLoaded, 50, run); }
"""
app = FastAPI()


def load_scripts():
    paths = [*(ROOT / "scripts" / name for name in ALWAYS_ON), *ROOT.glob("tests/hosts/probe/scripts/*.py")]
    neighbours = [(module.__file__, vars(module)) for module in (animatediff, level_scaler)]
    for path, names in [*neighbours, *((p, runpy.run_path(str(p))) for p in paths)]:
        classes = [c for c in names.values() if isinstance(c, type) and issubclass(c, Script) and c is not Script]
        scripts.scripts_data += [SimpleNamespace(script_class=c, path=path) for c in classes]


def pasted(runner, text):
    """The controls that an infotext sets, with their values."""
    params = dict(re.findall(r'([A-Z][\w ]+): "([^"]*)"', text))
    fields = [field for script in runner.alwayson_scripts for field in script.infotext_fields or ()]
    return {control: value for control, read in fields if (value := read(params)) is not None}


def build_tab(tab, runner):
    prompt, paste = gr.Textbox(elem_id=f"{tab}_prompt", lines=2), gr.Button("Paste", elem_id="paste")
    gr.Slider(1, 150, 20, step=1, interactive=True, elem_id=f"{tab}_steps")
    runner.inputs = [gr.State(0)]
    for script in (entry.script_class() for entry in scripts.scripts_data):
        if script.show(tab == "img2img"):
            script.args_from, script.controls = len(runner.inputs), script.ui(tab == "img2img")
            runner.inputs += script.controls
            script.args_to = len(runner.inputs)
            runner.alwayson_scripts.append(script)
    runner.defaults = {control: control.value for control in runner.inputs}
    paste.click(lambda text: pasted(runner, text), prompt, runner.inputs[1:])
    gr.Button("Generate").click(lambda *_: None, runner.inputs[1:])  # Gradio locks controls that nothing reads


def generate(tab: str, request: dict):
    runner = RUNNERS[tab]
    from_infotext = pasted(runner, request.pop("infotext", ""))
    cast = {control: type(control.value)(value) for control, value in from_infotext.items()}
    args = list((runner.defaults | cast).values())
    for script in runner.alwayson_scripts:
        given = request["alwayson_scripts"].get(script.title(), {"args": []})["args"][: len(script.controls)]
        args[script.args_from : script.args_from + len(given)] = given
    try:
        done = processing.Job(request, runner, args).run()
    except Exception as error:
        return JSONResponse({"errors": repr(error)}, vars(error).get("status_code", 500))
    return {"images": [encode(image) for image in vars(done).pop("images")], "info": json.dumps(vars(done))}


def set_options(values: dict):
    vars(shared.opts).update(values)
    samplers.load(Path(shared.opts.sd_model_checkpoint).stem)


def start_with_ui_config(saved: dict):
    """Go through the end of a start again, with these saved values of controls, by element id."""
    for runner in RUNNERS.values():
        for control, default in runner.defaults.items():
            control.value = saved.get(control.elem_id, default)
    for callback in callbacks["app_started"]:
        callback(None, FastAPI())


def main():
    set_options({})
    load_scripts()
    for callback in callbacks["before_ui"]:
        callback()
    with gr.Blocks(analytics_enabled=False) as page:
        for tab, runner in RUNNERS.items():
            with gr.Tab(tab, elem_id=f"tab_{tab}"):
                build_tab(tab, runner)
    for callback in callbacks["app_started"]:
        callback(page, app)

    listings = {
        "options": vars(shared.opts),
        "samplers": [{"name": name} for name in samplers.SAMPLERS],
        "sd-models": [{"model_name": name, "title": name} for name in samplers.CHECKPOINTS],
        "scripts": {tab: [s.title().lower() for s in runner.alwayson_scripts] for tab, runner in RUNNERS.items()},
    }
    app.get("/sdapi/v1/{name}")(lambda name: listings[name])
    app.post("/sdapi/v1/options")(set_options)
    app.post("/sdapi/v1/{tab}")(generate)
    app.post("/stand-in/ui-config")(start_with_ui_config)

    @app.middleware("http")
    async def add_javascript(request, call_next):
        response = await call_next(request)
        if request.url.path != "/":
            return response
        html = b"".join([chunk async for chunk in response.body_iterator]).decode()
        code = PAGE_HELPERS + "".join(path.read_text() for path in ROOT.glob("javascript/*.js"))
        return HTMLResponse(html.replace("</body>", f"<script>{code}</script></body>"))

    uvicorn.run(gr.mount_gradio_app(app, page, "/"), host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")


main()
