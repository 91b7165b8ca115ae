import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from lib_nc.demo import cli, pictures
from lib_nc.video import open_clip


def run(monkeypatch, *args):
    monkeypatch.setattr(sys, "argv", ["lib_nc", *map(str, args)])
    cli.main()


def test_on_the_trained_model_calibration_keeps_the_picture_and_adds_detail(tmp_path):
    command = [sys.executable, "-m", "lib_nc", "--size", "32", "--output", tmp_path / "sheet.png"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    rows = [line.split() for line in done.stdout.splitlines() if line.startswith("  ")]
    drift, detail = ({row[0]: float(row[column]) for row in rows} for column in (2, 4))
    assert drift["calibrated"] < drift["plain"] / 5
    assert detail["calibrated"] > detail["input"]
    assert "41/41" in done.stderr
    assert Image.open(tmp_path / "sheet.png").width > 3 * 288


def test_a_clip_comes_back_whole_from_a_few_keyframes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cat = pictures.load(pictures.SAMPLE).resize((80, 80))
    first, *rest = (cat.crop((frame, 0, frame + 64, 48)) for frame in range(6))
    first.save("pan.gif", save_all=True, append_images=rest, duration=40)
    run(monkeypatch, "pan.gif", "--size", "32")
    assert "on 2 keyframes. 6 of 6 frames are in noise-calibration.mp4" in capsys.readouterr().out
    clip = open_clip("noise-calibration.mp4")
    assert (clip.width, clip.height, clip.frames) == (32, 24, 6)


def test_pictures_as_people_have_them(tmp_path):
    def read(picture, name, **options):
        picture.save(tmp_path / name, **options)
        return cli.read_picture(tmp_path / name, 96)

    assert read(Image.new("RGBA", (50, 50), (9, 9, 9, 0)), "clear.png").getpixel((0, 0)) == (255, 255, 255)
    assert read(Image.new("L", (50, 50), 80), "grey.png").getpixel((0, 0)) == (80, 80, 80)
    deep = Image.fromarray(np.full((50, 50), 80 * 257, np.uint16))
    assert read(deep, "deep.png").getpixel((0, 0)) == (80, 80, 80)
    assert read(Image.new("CMYK", (50, 50)), "print.jpg").getpixel((0, 0)) == (255, 255, 255)
    sideways = Image.Exif()
    sideways[0x0112] = 6
    assert read(Image.new("RGB", (300, 200)), "phone.jpg", exif=sideways).size == (64, 96)
    assert read(Image.new("RGB", (9000, 20)), "strip.png").size == (96, 8)
    assert read(Image.new("RGB", (1, 1)), "dot.png").size == (96, 96)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.png"], "cannot read missing.png as a picture: No such file"),
        (["notes.png"], "cannot read notes.png as a picture"),
        (["half.jpg"], "truncated"),
        (["."], "holds no numbered pictures"),
        (["--hold", "2"], "hold must be a number from 0 to 1"),
        (["--output", "sheet.doc"], "--output must name a picture file"),
        (["--output", "nowhere/sheet.png"], "there is no folder nowhere"),
    ],
)
def test_anything_else_gets_one_line(args, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.png").write_text("not a picture")
    (tmp_path / "half.jpg").write_bytes(pictures.SAMPLE.read_bytes()[:9000])
    with pytest.raises(SystemExit, match=f"^error: .*{message}[^\n]*$"):
        run(monkeypatch, *args)
