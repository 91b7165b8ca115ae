"""What users install, and the Python example that the docs give them."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def python(*args, **options):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, check=True, **options).stdout


def test_the_installer_is_silent_when_all_is_there_and_names_what_is_not():
    assert python(ROOT / "install.py") == ""
    assert "the package torch is missing; the package gradio is missing" in python("-S", ROOT / "install.py")


@pytest.mark.parametrize("pip_works", [True, False])
def test_only_a_missing_av_is_installed_and_a_failure_stops_nothing(tmp_path, pip_works):
    for name in ("torch", "gradio"):
        (tmp_path / f"{name}.py").touch()
    answer = "pass" if pip_works else "raise RuntimeError('no network')"
    (tmp_path / "launch.py").write_text(f"def run_pip(command, name):\n    print(command)\n    {answer}")
    command, *complaint = python("-S", ROOT / "install.py", env={"PYTHONPATH": str(tmp_path)}).splitlines()
    assert command.startswith("install --no-deps ") and "av>=" in command
    assert ["Everything else works" in line for line in complaint] == ([] if pip_works else [True])


def test_the_wheel_works_away_from_the_checkout_on_torch_alone(tmp_path):
    shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "*.egg-info"))
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, tmp_path / "source")
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert (tmp_path / "site/lib_nc/demo/sample.jpg").exists()
    code = "import sys, lib_nc; print(lib_nc.__file__, {'gradio', 'modules', 'diffusers'} & set(sys.modules))"
    assert python("-c", code, cwd=tmp_path / "site") == f"{tmp_path / 'site/lib_nc/__init__.py'} set()\n"


def test_the_python_example_runs_as_printed():
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    names = {}
    exec(code, names)
    assert names["result"].shape == names["reference"].shape
    assert 0.9 < names["prior"].std() < 1.1
