from pathlib import Path

import pytest

from handtracker.cameras.oak import versions
from handtracker.cameras.opening import open_camera
from handtracker.errors import InputError
from handtracker.settings import CameraSettings

ROOT = Path(__file__).parents[2]


def pretend(monkeypatch, depthai, numpy="2.2.0"):
    monkeypatch.setattr(versions, "installed", lambda: {"depthai": depthai, "numpy": numpy})


@pytest.mark.parametrize(
    ("depthai", "status"),
    [
        ("2.13.3.0", "refused"),
        ("2.15.3.0", "refused"),
        ("2.15.4.0", "fallback"),
        ("2.15.5.0", "fallback"),
        ("2.17.4.0", "untested"),
        ("2.18.0.0", "refused"),
        ("2.19.1.0.dev0+5a3b", "refused"),
        ("2.29.0.0", "refused"),
        ("2.30.0.0", "refused"),
        ("2.31.0.0", "untested"),
        ("2.33.0.0", "pinned"),
        ("2.40.0.0", "untested"),
        ("3.0.0rc2", "refused"),
        ("3.12.0", "refused"),
    ],
)
def test_each_version_has_its_status(depthai, status):
    assert versions.judge(depthai, "1.26.4").status == status


@pytest.mark.parametrize("depthai", ["2.19.1.0", "3.12.0", "missing"])
def test_a_refused_version_stops_the_camera_with_the_exact_cure(monkeypatch, depthai):
    pretend(monkeypatch, depthai)
    with pytest.raises(InputError, match=r"python -m pip install depthai==2\.33\.0\.0$"):
        open_camera(CameraSettings(source="sim:bench"))


def test_the_fallback_is_refused_with_numpy_2(monkeypatch):
    pretend(monkeypatch, "2.15.5.0")
    with pytest.raises(InputError, match=r'empty frames.*"numpy<2"'):
        versions.enforce(allow_any=False)
    pretend(monkeypatch, "2.15.5.0", "1.26.4")
    assert versions.enforce(allow_any=False) == []


def test_an_override_leaves_a_warning(monkeypatch):
    pretend(monkeypatch, "2.19.1.0")
    settings = CameraSettings(
        source="sim:empty", allow_any_depthai=True, track_hands=False, frame_height_px=288
    )
    with open_camera(settings) as camera:
        assert "2.19.1.0 is refused, but was allowed" in camera.info.warnings[0]


def test_the_constraints_have_the_pinned_version():
    assert f"depthai=={versions.PINNED}" in (ROOT / "constraints.txt").read_text()
