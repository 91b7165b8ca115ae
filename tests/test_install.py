"""What users install, and the Python example that the docs give them."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def python(*args, **options):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, check=True, **options).stdout


def test_the_installer_is_silent_when_all_is_there_and_names_what_is_not():
    assert python(ROOT / "install.py") == ""
    assert "the package torch is missing; the package gradio is missing" in python("-S", ROOT / "install.py")


def test_the_wheel_works_away_from_the_checkout_on_torch_alone(tmp_path):
    shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "benchmark-results", "*.egg-info"))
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
