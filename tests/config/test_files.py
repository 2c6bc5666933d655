"""Files are replaced in one step, and a kill leaves nothing behind for long."""

import os

from handtracker.files import write_atomically
from tests.support.programs import run_python

KILLED = """
import os, pathlib
from handtracker.files import replacing
with replacing(pathlib.Path("press.toml")) as draft:
    draft.write_text("half")
    print(os.getpid(), flush=True)
    os._exit(9)
"""


def test_the_next_save_deletes_the_drafts_of_killed_processes_and_no_other_file(tmp_path):
    (tmp_path / "press.toml").write_text("whole")
    dead = int(run_python("-c", KILLED, cwd=tmp_path).stdout)
    assert len([*tmp_path.iterdir()]) == 2 and (tmp_path / "press.toml").read_text() == "whole"
    others = [f".letter.{dead}.tmp", f".handtracker-{os.getppid()}-busy.toml.tmp"]
    for name in (*others, f".report.html.{dead}.tmp"):
        (tmp_path / name).touch()
    write_atomically(tmp_path / "report.html", b"new")
    assert {path.name for path in tmp_path.iterdir()} == {"press.toml", "report.html", *others}
