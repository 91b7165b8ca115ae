"""The Nunchaku fork's ControlNet imports a copy of ComfyUI, which is never shown the command line.

That copy then asks for CUDA, and ControlNet fails to load on a CPU. So its own option is set here, ahead of the import.
"""

import sys
from contextlib import suppress

if "--always-cpu" in sys.argv:
    with suppress(ImportError):
        from comfy.cli_args import args

        args.cpu = True
