"""Installs the project as users do, with no network, and runs it far from the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PIP = ("-m", "pip", "--quiet", "--no-cache-dir", "--disable-pip-version-check")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation")


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, committed."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    settings = ["user.name=test", "user.email=test@localhost", "commit.gpgsign=no"]
    git = ["git", *(f for each in [*settings, "core.compression=0"] for f in ("-c", each))]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "--message=Test"]):
        run(*git, *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, *PIP, "wheel", *OFFLINE, repository, cwd=folder)
    return next(folder.glob("*.whl"))


def install(target, folder):
    """A new environment that borrows our dependencies, but not the link to the checkout."""
    venv.create(folder)
    paths = sysconfig.get_paths(
        "venv" if sys.version_info >= (3, 11) else None, vars={"base": folder}
    )
    Path(paths["purelib"], "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    scripts = Path(paths["scripts"])
    options = ("--ignore-installed", "--no-compile", *OFFLINE)
    run(scripts / "python", *PIP, "install", *options, target, cwd=folder)
    return scripts / "handtracker"


def test_the_wheel_holds_our_two_packages_whole_and_nothing_else(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
        assert any(name.endswith("/NOTICE") for name in archive.namelist())
    sources = ("handtracker", "gui", "models", "blobs")
    files = run("git", "ls-files", *sources, cwd=repository).splitlines()
    expected = {
        f"handtracker/{name}"
        if name.startswith(("models/", "blobs/"))
        else name.removeprefix("gui/")
        for name in files
    }
    assert packed == expected
    assert wheel.stat().st_size < 50e6


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_tracks_hands_with_its_own_files(route, repository, wheel, tmp_path):
    target = wheel if route == "wheel" else f"git+{repository.as_uri()}"
    handtracker = install(target, tmp_path / "environment")
    files = [
        line for line in run(handtracker, "models", cwd=tmp_path).splitlines() if " MB " in line
    ]
    assert files and all(line.startswith("ok") and str(tmp_path) in line for line in files)
    lines = run(handtracker, "track", "sim:crowd", "-e", "--frames", "3", cwd=tmp_path)
    last = json.loads(lines.splitlines()[-1])
    assert last["mode"] == "edge" and last["hands"]
