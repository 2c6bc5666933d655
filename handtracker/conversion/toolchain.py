"""Sets up OpenVINO 2021.4, whose wheel is the last with a Myriad X compiler, on Python 3.9."""

import logging
import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from handtracker.conversion.originals import CACHE_DIR
from handtracker.errors import HandTrackerError, InputError

REQUIREMENTS = ("openvino==2021.4.2", "numpy==1.19.5")
HOME = CACHE_DIR / "compiler"
_VENV = HOME / "venv"
_PYTHON = _VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
_READY = _VENV / "ready"
_OR_ONLINE = "or build with --online"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Toolchain:
    python: Path
    environment: dict[str, str]


def set_up(python39: Path | None = None) -> Toolchain:
    """Install the compiler, unless it is there. Only that needs the network."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        raise HandTrackerError(f"The compiler runs on x86-64 only: use a PC, {_OR_ONLINE}.")
    HOME.mkdir(parents=True, exist_ok=True)
    with FileLock(HOME / "lock"):
        if not is_installed():
            _install(_find_python39(python39))
    # The wheel links to libpython, which the loader finds only in the system's own folders.
    libraries = [f"{_prefix_of_python39(_PYTHON)}/lib", os.environ.get("LD_LIBRARY_PATH")]
    search_path = os.pathsep.join(filter(None, libraries))
    return Toolchain(_PYTHON, {**os.environ, "LD_LIBRARY_PATH": search_path})


def is_installed() -> bool:
    return _READY.exists() and bool(_prefix_of_python39(_PYTHON))


def _install(base: str | Path) -> None:
    log.warning("Installing OpenVINO 2021.4, under Intel's licence, in %s", HOME)
    _run(f"make an environment with {base}", base, "-I", "-m", "venv", "--clear", _VENV)
    pip = (_PYTHON, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    _run("install OpenVINO", *pip, "--only-binary=:all:", *REQUIREMENTS)
    for firmware in _VENV.rglob("*.mvcmd"):
        firmware.unlink()  # or the compiler would boot any attached OAK with it
    _READY.touch()


def _find_python39(given: Path | None) -> str | Path:
    if given is not None:
        if not _prefix_of_python39(given):
            raise InputError(f"{given} is not Python 3.9: give another --python.")
        return given
    for candidate in _installed_pythons():
        if _prefix_of_python39(candidate):
            return candidate
    for conda in filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))):
        prefix = HOME / "python"
        shutil.rmtree(prefix, ignore_errors=True)
        options = ("--yes", "--quiet", "--override-channels", "--channel=conda-forge")
        _run("install Python 3.9", conda, "create", *options, "-p", prefix, "python=3.9", "libusb")
        return prefix / ("python.exe" if os.name == "nt" else "bin/python")
    raise HandTrackerError(
        f"The compiler needs Python 3.9: install that or conda, give --python, {_OR_ONLINE}."
    )


def _installed_pythons() -> Iterator[str | Path]:
    yield "python3.9"
    if launched := _ask("py", "-3.9", "-c", "import sys; print(sys.executable)"):  # Windows
        yield launched
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    yield from pyenv.glob("versions/3.9.*/bin/python")


def _prefix_of_python39(python: str | Path) -> str:
    """Return where a Python 3.9 is installed, or "" if it does not run or is another version."""
    code = "import sys; sys.version_info[:2] == (3, 9) and print(sys.base_prefix)"
    return _ask(python, "-I", "-c", code)


def _ask(*command: str | Path) -> str:
    try:
        result = subprocess.run(command, capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(result.stdout).strip()


def _run(purpose: str, *command: str | Path) -> None:
    if subprocess.run(command, check=False).returncode:
        raise HandTrackerError(f"Could not {purpose}: see the error above, {_OR_ONLINE}.")
