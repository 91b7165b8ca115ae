import subprocess
import sys

from tests.conftest import ROOT
from tests.hosts.client import pan

JOBS = """
import sys, av.logging
from lib_nc.video import open_clip
from lib_nc.video.excerpt import cut
av.logging.set_level(av.logging.ERROR)  # as importing torchvision does, in every WebUI
clip = open_clip(sys.argv[1])
print({len(cut(clip, 0, 0.08, bool)) for _ in range(300)})
"""


def test_leaving_a_clip_midway_does_not_freeze_the_process(tmp_path):
    """The limit is no measure of speed: a frozen process never ends."""
    command = [sys.executable, "-c", JOBS, pan(tmp_path / "pan.mp4")]
    assert subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=ROOT).stdout == "{2}\n"
