"""The PyInstaller hooks. Freezing takes minutes, so here a script stands in for the program."""

import ast
import sys
from pathlib import Path

import pytest

from handtracker import HandTrackerError
from handtracker.processes import Child
from handtracker.pyinstaller import hook_dirs
from tests.support.programs import run_python

HOOKS = Path(*hook_dirs())
PROGRAM = """#!{python}
import runpy, sys
sys.frozen, sys.executable = True, __file__
runpy.run_path({hook!r})

open(__file__ + ".starts", "a").write("x")
import handtracker
print(next(handtracker.stream("sim:empty", track_hands=False)).index)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="a script cannot be a program there")
def test_a_frozen_program_runs_its_own_script_once_and_gets_live_frames(tmp_path):
    [hook] = ast.literal_eval((HOOKS / "rthooks.dat").read_text())["handtracker"]
    program = tmp_path / "program"
    program.write_text(PROGRAM.format(python=sys.executable, hook=str(HOOKS / "rthooks" / hook)))
    program.chmod(0o755)
    result = run_python(program)
    assert (result.returncode, result.stdout) == (0, "0\n"), result.stderr
    assert (tmp_path / "program.starts").read_text() == "x"


def test_without_the_hook_a_frozen_program_does_not_start_itself(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(HandTrackerError, match="PyInstaller"):
        Child("builtins:print")
