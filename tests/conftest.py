import os
from pathlib import Path

import pytest

import handtracker  # noqa: F401  (turns telemetry off before any test imports a library)

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def own_locks(tmp_path_factory):
    """Tests that run side by side name the same pins, and would lock each other out."""
    os.environ["HANDTRACKER_LOCKS"] = str(tmp_path_factory.mktemp("locks"))


@pytest.fixture(scope="session")
def data():
    """The folder of real photos and clips, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip(f"the real photos and clips are not in {DATA}")
    return DATA
