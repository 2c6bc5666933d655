"""Run handtracker from a checkout, with nothing installed but Python.

  python scripts/run.py demo [ARGUMENTS]   or any other handtracker command
  python scripts/run.py test [ARGUMENTS]   the tests; arguments go to pytest
  python scripts/run.py lint               style, types, import rules and the manual's links
  python scripts/run.py setup              only install, for all of these

The first run installs the tested version of each dependency in .venv.
"""

from __future__ import annotations

import hashlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

OLDEST_PYTHON = (3, 10)
ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if sys.platform == "win32" else "bin")
PYTHON = BIN / ("python.exe" if sys.platform == "win32" else "python")
UNFINISHED = VENV / "handtracker-unfinished"  # there until the first install has succeeded
RECORD = VENV / "handtracker-installed"  # a fingerprint of the requirements, then the extras
EXTRAS = {"gpiozero", "serial", "modbus", "mqtt", "metrics"}
MORE_EXTRAS = {"test": {"test"}, "lint": {"test", "lint"}, "setup": {"test", "lint"}}
LINTERS = (
    ("ruff", "check"),
    ("ruff", "format", "--check"),
    ("mypy",),
    ("mypy", "--platform=win32", "--cache-dir=.mypy_cache/win32"),
    ("mypy", "--explicit-package-bases", "scripts"),
    ("lint-imports",),
    ("mkdocs", "build", "--strict"),
)
SYSTEM_PACKAGES = "libgl1 libegl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0"


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__)
        return 0 if arguments else 2
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"This is Python {sys.version.split()[0]}: run this with 3.10 or later.")
    command = arguments[0]
    extras = EXTRAS | MORE_EXTRAS.get(command, set())
    if arguments[:2] == ["models", "build"]:
        extras |= {"models"}
    if any(re.fullmatch(r"(--pin=)?[CD][0-7]", word, re.IGNORECASE) for word in arguments):
        extras |= {"blinka"}  # it is a pin of an FT232H
    if not is_ready(extras):
        with one_at_a_time():
            set_up(extras)
    if command == "setup":
        return 0
    if command == "lint":
        results = [subprocess.call([BIN / tool, *rest], cwd=ROOT) for tool, *rest in LINTERS]
        return int(any(results))
    if command == "test":
        os.chdir(ROOT)
        return hand_over(["pytest", "--numprocesses=2", "--dist=loadfile", *arguments[1:]])
    return hand_over(["handtracker", *arguments])


def hand_over(module_and_arguments: list[str]) -> int:
    """Run a module with .venv's Python, and return its exit code.

    Signals go to that program, because the monitor must switch its outputs off before it exits.
    """
    command = [str(PYTHON), "-m", *module_and_arguments]
    if sys.platform != "win32":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # the console sends Ctrl+C to the child too
    return subprocess.call(command)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Hold a lock, so that a second run does not take an install in progress for a broken one."""
    with (ROOT / ".venv.lock").open("w") as lock:
        if sys.platform == "win32":
            import msvcrt

            try:
                msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
            except OSError:
                sys.exit("Another run is setting up .venv: try again when it has finished.")
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def is_ready(extras: set[str]) -> bool:
    return recorded()[:1] == [fingerprint()] and extras <= set(recorded()[1:]) and python_works()


def set_up(extras: set[str]) -> None:
    if is_ready(extras):  # the run that we waited for has done it
        return
    if UNFINISHED.exists() or not python_works():
        create()
    extras = extras | set(recorded()[1:])
    install(extras)
    UNFINISHED.unlink(missing_ok=True)
    qt = ", PyQt6.QtWidgets" if "test" in extras else ""
    check_system_libraries(f"cv2, onnxruntime{qt}")
    RECORD.write_text(" ".join([fingerprint(), *sorted(extras)]))


def recorded() -> list[str]:
    return RECORD.read_text().split() if RECORD.exists() else []


def python_works() -> bool:
    return succeeds("-c", f"import sys; sys.exit(sys.version_info < {OLDEST_PYTHON})")


def fingerprint() -> str:
    """Return a hash that changes when the requirements do, or when the checkout moves."""
    files = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    return hashlib.sha256(b"".join([os.fsencode(ROOT), *files])).hexdigest()


def create() -> None:
    say(f"Creating {VENV}")
    python = getattr(sys, "_base_executable", sys.executable)  # not the one about to be cleared
    if subprocess.call([python, "-m", "venv", "--clear", "--without-pip", VENV], stdout=sys.stderr):
        sys.exit(f"Could not create {VENV}: delete it, and check that its folder is writable.")
    UNFINISHED.touch()


def install(extras: set[str]) -> None:
    say("Installing the dependencies. This needs the network, once, and takes a minute or two.")
    if not (succeeds("-m", "pip", "--version") or succeeds("-m", "ensurepip")):
        sys.exit(
            "This Python cannot install pip. On Debian or Ubuntu: sudo apt install python3-venv"
        )
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    wanted = ["--constraint=constraints.txt", "--editable", f".[{','.join(sorted(extras))}]"]
    if subprocess.call([*pip, *wanted], cwd=ROOT, stdout=sys.stderr):
        sys.exit(
            "The install failed: see pip's message above. Check the network and the free disk "
            "space, use a 64-bit Python 3.10 to 3.13, and run this again."
        )


def check_system_libraries(modules: str) -> None:
    command, quiet = [str(PYTHON), "-c", f"import {modules}"], {"ORT_DISABLE_TELEMETRY": "1"}
    result = subprocess.run(command, env=os.environ | quiet, capture_output=True, check=False)
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cure = "install the Visual C++ runtime and, on an N edition, the Media Feature Pack"
        if sys.platform != "win32":
            cure = f"sudo apt install {SYSTEM_PACKAGES}"
        sys.exit(f"A system library is missing ({reason}): {cure}")


def succeeds(*arguments: str) -> bool:
    """Say whether .venv's Python runs with these arguments, and exits without an error."""
    try:
        return not subprocess.run([PYTHON, *arguments], capture_output=True, check=False).returncode
    except OSError:
        return False


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)  # stdout belongs to the command's JSON lines


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"{error}: check that the checkout is whole and writable.")
