"""The WebUI side. Only this package imports `modules` or gradio."""
