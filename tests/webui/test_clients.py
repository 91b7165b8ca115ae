"""The documented request, and a third-party client."""

import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import webuiapi

from tests.hosts.client import photo

pytestmark = pytest.mark.real_host


def test_the_documented_request_runs_as_printed(host, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    photo().save(tmp_path / "input.png")
    monkeypatch.chdir(tmp_path)
    host.post("nc-probe", {"exact": True, "thumbnails": True})
    exec(code.replace("http://127.0.0.1:7860", host.url), {})
    assert "kept the input's shapes and colours" in capsys.readouterr().out
    assert (tmp_path / "output.png").read_bytes().startswith(b"\x89PNG")


def test_webuiapi(host):
    address = urlsplit(host.url)
    host.post("nc-probe", {"exact": True})
    result = webuiapi.WebUIApi(address.hostname, address.port).img2img(
        images=[photo()], width=64, height=64, alwayson_scripts={"Noise Calibration": {"args": [{"cutoff": 0.3}]}}
    )
    assert "cutoff: 0.3" in json.dumps(result.info["infotexts"])
