import subprocess

import pytest

from council.cli.demo_project import build_demo
from council.errors import CouncilError


def test_the_demo_is_committed_and_fails_until_fixed_whatever_the_git_config(tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    folder = tmp_path / "my demo"
    demo = build_demo(folder)

    def run(command):
        return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)

    assert "AssertionError: 7 != 12" in run(demo.verify).stderr
    assert run("git rev-list --count HEAD && git status --porcelain").stdout == "1\n"
    (folder / "shapes.py").write_text(
        "def rectangle_area(width, height):\n    return width * height  # fixed\n"
    )
    assert run(demo.verify).returncode == 0


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "shapes.py").write_text("mine")
    with pytest.raises(CouncilError, match="not empty"):
        build_demo(tmp_path)
    assert (tmp_path / "shapes.py").read_text() == "mine"
