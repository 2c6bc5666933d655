"""scripts/run.py with real pip and venv, in a tiny project that installs with no network."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "run.py"
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import shutil
def build_editable(folder, *args, **kwargs):
    shutil.copy("tiny-1-py3-none-any.whl", folder)
    return "tiny-1-py3-none-any.whl"
"""
PROGRAM = "import json, os, sys; print(json.dumps([os.getcwd(), *sys.argv[1:]])); sys.exit(7)"
WHEEL = {
    "handtracker.py": PROGRAM,
    "cv2.py": "",
    "onnxruntime.py": "",
    "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
    "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "tiny-1.dist-info/RECORD": "",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    root = tmp_path / "my 專案"
    (root / "scripts").mkdir(parents=True)
    shutil.copy(SCRIPT, root / "scripts")
    (root / "pyproject.toml").write_text(PYPROJECT)
    (root / "constraints.txt").touch()
    with zipfile.ZipFile(root / "tiny-1-py3-none-any.whl", "w") as wheel:
        for name, content in WHEEL.items():
            wheel.writestr(name, content)
    return root


def run(project, *arguments):
    command = [sys.executable, project / "scripts" / "run.py", *arguments]
    return subprocess.run(
        command, cwd=project.parent, capture_output=True, text=True, errors="replace"
    )


def test_it_recovers_from_a_failed_install_and_then_reuses_its_environment(project):
    failed = run(project, "demo")  # the project has no build back end yet
    assert failed.returncode == 1 and "The install failed" in failed.stderr.splitlines()[-1]
    debris = project / ".venv" / "debris"
    debris.touch()

    (project / "backend.py").write_text(BACKEND)
    first = run(project, "monitor", "my cell.toml", "--jsonl")
    assert first.returncode == 7, first.stderr
    assert json.loads(first.stdout) == [str(project.parent), "monitor", "my cell.toml", "--jsonl"]
    assert not debris.exists()

    again = run(project, "demo")
    assert (again.returncode, again.stderr) == (7, "")

    debris.touch()  # now it stands for a package that the user has added
    (project / "constraints.txt").write_text("tiny==1")
    updated = run(project, "demo")
    assert updated.returncode == 7 and "Installing" in updated.stderr and debris.exists()


def test_with_no_command_it_explains_itself_and_installs_nothing(project):
    result = run(project)
    assert result.returncode == 2 and "run.py demo" in result.stdout
    assert not (project / ".venv").exists()
