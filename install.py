"""The WebUI runs this at every launch. We need nothing that it lacks, so this only checks, and installs nothing."""

import sys
from importlib.util import find_spec

problems = [f"the package {name} is missing" for name in ("torch", "gradio") if find_spec(name) is None]
if sys.version_info < (3, 10):  # noqa: UP036
    problems.append("Python is older than 3.10")
if problems:
    print(f"Noise Calibration and FreqPrior cannot run: {'; '.join(problems)}. Repair the WebUI's own installation.")
