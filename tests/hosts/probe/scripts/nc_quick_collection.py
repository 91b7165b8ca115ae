"""Hosts collect garbage for each job, and AnimateDiff for each call. That takes far longer than the exact denoiser.

So the collector is told to pass over what the start has made.
"""

import gc

from modules import script_callbacks

script_callbacks.on_app_started(lambda *_: gc.freeze())
