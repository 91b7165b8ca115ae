"""The WebUI runs this at every launch. It installs PyAV if that is missing, and changes no other package."""

import sys
from importlib.util import find_spec

problems = [f"the package {name} is missing" for name in ("torch", "gradio") if find_spec(name) is None]
if sys.version_info < (3, 10):  # noqa: UP036
    problems.append("Python is older than 3.10")
if problems:
    print(f"Noise Calibration and FreqPrior cannot run: {'; '.join(problems)}. Repair the WebUI's own installation.")
elif find_spec("av") is None:
    import launch

    try:
        launch.run_pip('install --no-deps --only-binary av "av>=17.1"', "av, for Calibrated Video")
    except RuntimeError:
        print("Calibrated Video cannot run: the package av could not be installed. Everything else works.")
