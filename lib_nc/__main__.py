"""`python -m lib_nc [PICTURE ... | CLIP]`: Noise Calibration without a WebUI."""

import sys

try:
    from .demo.cli import main
except ModuleNotFoundError as error:
    sys.exit(f"error: the demo needs {error.name}. In the project's folder, run: pip install '.[demo]'")

main()
