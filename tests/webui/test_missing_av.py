"""What the page says about a clip when PyAV is missing, or is the host's own older one."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

CODE = """
import sys, av
from lib_nc.webui.clips import script
{}
print(script._describe("clip.mp4", 25))
"""


@pytest.mark.parametrize(
    ("damage", "a_start_mends_it"),
    [("sys.modules['av'] = None", True), ("av.__version__ = '16.1.0'", False)],
    ids=["missing", "old"],
)
def test_only_a_remedy_that_works_is_offered(damage, a_start_mends_it):
    paths = os.pathsep.join(map(str, (ROOT, ROOT / "tests/hosts/stand_in")))
    command = [sys.executable, "-c", CODE.format(damage)]
    told = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONPATH": paths})
    assert "needs the package av" in told and "pip install" in told
    assert ("while it is online" in told) == a_start_mends_it
