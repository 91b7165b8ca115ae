"""The Calibrated Video script. Only `run` and `painter` need PyAV, so the page loads without it."""
