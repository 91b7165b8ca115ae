import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests
from hypothesis import settings

from tests.hosts.client import Host

ROOT = Path(__file__).resolve().parents[1]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--webui", metavar="URL", help="run the host tests on this WebUI instead of the stand-in")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_host: needs a real WebUI, given by --webui")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("real_host") and not config.getoption("--webui"):
            item.add_marker(pytest.mark.skip(reason="needs a real WebUI: pass --webui URL"))


def pytest_generate_tests(metafunc):
    if "sampler" in metafunc.fixturenames and "host" in metafunc.fixturenames:
        url = metafunc.config.getoption("--webui")
        stand_in = ["Euler", "Euler a", "DPM++ 2M", "Heun", "DPM fast", "DDIM"]
        metafunc.parametrize("sampler", Host(url).samplers if url else stand_in)


@pytest.fixture(scope="session")
def running_host(request, tmp_path_factory):
    if url := request.config.getoption("--webui"):
        yield Host(url)
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("stand-in") / "log.txt"
    environment = os.environ | {"GRADIO_ANALYTICS_ENABLED": "False", "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, str(ROOT / "tests/hosts/stand_in/launch.py"), str(port)]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=environment) as server:
        try:
            yield wait_for(f"http://127.0.0.1:{port}", lambda: server.poll() is None, log.read_text)
        finally:
            server.kill()


def wait_for(url, alive=lambda: True, explain=str):
    for _ in range(600):
        try:
            return Host(url)
        except requests.RequestException:
            if not alive():
                break
            time.sleep(0.5)
    pytest.fail(f"no WebUI came up at {url}\n{explain()}")


@pytest.fixture
def checkpoint():
    return "nc-eps"


@pytest.fixture
def host(running_host, checkpoint):
    running_host.load(checkpoint)
    return running_host
