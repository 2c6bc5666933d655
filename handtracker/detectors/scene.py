"""The empty scene as it was taught, and its file. It holds measurements only, and no zones."""

import io
import json
import math
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.errors import ConfigError
from handtracker.files import write_atomically
from handtracker.frames import Capture, DepthMap, Intrinsics
from handtracker.geometry.bench_plane import BenchPlane
from handtracker.settings import StereoSetup
from handtracker.wording import Wording

VERSION = 3
EARLIER_KEPT = 20
MAX_BYTES = 64 * 2**20
_LENS_TOLERANCE = 0.005  # of the focal length
_MAP_TYPES = {
    "surface_mm": np.uint16,
    "low_mm": np.uint16,
    "high_mm": np.uint16,
    "noise_mm": np.float16,
    "patchy": np.bool_,
    "peak_mm": np.uint16,
    "pit_mm": np.uint16,
    "hole_px": np.uint8,
}
_FACTS = ("device_id", "simulated", "frames", "step_per_mm", "grain_px", "cycle")
_FIRST_STEREO = (60, 200, "400p")  # the settings of every scene that was saved without its own
_KEPT_NAME = re.compile(r"\d{6}_\d{4}-\d\d-\d\d_\d{4}\.npz")  # a number, and its date
_TEACH_AGAIN = "run handtracker teach again"


def scene_path(config_path: str | Path, camera: str = "") -> Path:
    """Return the path of a scene: press.scene.npz or press.left.scene.npz for press.toml."""
    return Path(config_path).with_suffix(f".{camera}.scene.npz" if camera else ".scene.npz")


def on_grid(depth_mm: DepthMap, size_px: tuple[int, int]) -> DepthMap:
    """Resize depth to a scene's resolution, without blending, which would invent readings."""
    if depth_mm.shape[::-1] == size_px:
        return depth_mm
    return cv2.resize(depth_mm, size_px, interpolation=cv2.INTER_NEAREST_EXACT)


def earlier_scenes(path: Path) -> list[Path]:
    """Return the scenes that `save` has replaced, the newest first."""
    files = _archive_folder(path).glob("*.npz")
    return sorted((file for file in files if _KEPT_NAME.fullmatch(file.name)), reverse=True)


def restore_scene(path: Path, earlier: Path) -> None:
    """Make an earlier scene the current one, and archive the one that it replaces."""
    TaughtScene.load(earlier)
    content = earlier.read_bytes()
    if path.is_file():
        _archive(path)
    write_atomically(path, content)


def _archive_folder(path: Path) -> Path:
    return path.with_suffix("").with_suffix(".scenes")


def _archive(path: Path) -> None:
    """Copy a scene into the archive folder, and delete the oldest copies."""
    earlier = earlier_scenes(path)
    number = int(earlier[0].name[:6]) + 1 if earlier else 1
    taught = datetime.fromtimestamp(path.stat().st_mtime)
    _archive_folder(path).mkdir(exist_ok=True)
    write_atomically(
        _archive_folder(path) / f"{number:06d}_{taught:%Y-%m-%d_%H%M}.npz", path.read_bytes()
    )
    # Trying the simulation again and again must not push out the last real scene.
    for old in earlier[EARLIER_KEPT - 1 :]:
        with suppress(ConfigError):
            if TaughtScene.load(old).simulated or not TaughtScene.load(path).simulated:
                old.unlink()


@dataclass(frozen=True, eq=False, kw_only=True)
class TaughtScene:
    """What each depth pixel read with nobody in view, and how noisy the readings were."""

    intrinsics: Intrinsics
    """The lens of the colour picture.

    The maps show the same view, perhaps at a lower resolution.
    """
    device_id: str | None
    stereo: StereoSetup | None = None
    """The stereo settings during teaching. None if it was not taught from an OAK."""
    simulated: bool
    frames: int
    bench: BenchPlane | None
    surface_mm: DepthMap
    """Each pixel's usual reading; 0 if it never gave one."""
    low_mm: DepthMap
    high_mm: DepthMap
    """Nine in ten of a pixel's readings lay between `low_mm` and `high_mm`.

    The two are far apart at a ragged edge.
    """
    noise_mm: NDArray[Any]
    """The standard deviation of readings around each pixel."""
    patchy: NDArray[Any]
    """Where readings were often missing."""
    peak_mm: DepthMap
    pit_mm: DepthMap
    """`peak_mm` is the nearest, and `pit_mm` the farthest, that a whole patch read in any frame.

    Each pixel has the values of the patch around it.
    """
    hole_px: NDArray[Any]
    """The side of the largest square without readings that covered it in any frame."""
    step_per_mm: float
    """The step between two possible readings, in 1 / mm. In millimetres it grows with distance."""
    grain_px: float
    """The width over which neighbouring pixels have similar noise."""
    cycle: bool
    """The machine ran during teaching, so whatever moved belongs to the machine."""
    thumbnail: NDArray[Any]
    """The picture, small and grey; empty if the camera sent none."""
    anchors_px: NDArray[Any]
    """(N, 2) steady, sharp corners of the thumbnail, by which a moved camera is noticed."""

    @property
    def lens(self) -> Intrinsics:
        """The intrinsics at the resolution of the maps."""
        return self.intrinsics.resized(*self.surface_mm.shape[::-1])

    def check_camera(
        self, frame: Capture, device_id: str | None = None, stereo: StereoSetup | None = None
    ) -> None:
        """Raise ConfigError unless this frame could come from the camera that was taught."""
        if difference := self._difference(frame, device_id):
            raise ConfigError(f"The scene was taught with {difference}: {_TEACH_AGAIN}.")
        if self.stereo and stereo:
            _check_stereo(self.stereo, stereo)

    def _difference(self, frame: Capture, device_id: str | None) -> str | None:
        taught, now = self.intrinsics, frame.intrinsics or Intrinsics.guess(*frame.size_px)
        if device_id and self.simulated and not frame.simulated:
            return "a simulation, but this camera is real"
        if device_id and self.device_id and device_id != self.device_id:
            return f"camera {self.device_id}, but this is camera {device_id}"
        if frame.size_px != (taught.width, taught.height):
            width, height = frame.size_px
            return f"{taught.width}x{taught.height} pictures, but these are {width}x{height}"
        lenses = [(lens.fx, lens.fy, lens.cx, lens.cy) for lens in (taught, now)]
        if math.dist(*lenses) > _LENS_TOLERANCE * taught.fx:
            before, after = (", ".join(f"{value:.0f}" for value in lens) for lens in lenses)
            return f"another lens or calibration (fx, fy, cx, cy were {before}, and are {after})"
        if frame.depth_mm is not None and np.less(frame.depth_mm.shape, self.patchy.shape).any():
            return "finer depth than this source gives"
        return None

    def save(self, path: str | Path) -> None:
        """Save the scene in one atomic step, and archive the scene that the file held before."""
        about = {
            "version": VERSION,
            "intrinsics": asdict(self.intrinsics),
            **{name: getattr(self, name) for name in _FACTS},
            "stereo": self.stereo,
            "bench": asdict(self.bench) if self.bench else None,
        }
        arrays = {name: getattr(self, name) for name in (*_MAP_TYPES, "thumbnail", "anchors_px")}
        content = io.BytesIO()
        np.savez_compressed(content, about=json.dumps(about, default=float), **arrays)
        try:
            if Path(path).is_file():
                _archive(Path(path))
            write_atomically(Path(path), content.getvalue())
        except OSError as error:
            raise ConfigError(f"Cannot save the scene {path}: {error.strerror}.") from None

    @classmethod
    def load(cls, path: str | Path) -> "TaughtScene":
        """Read a scene file. Raises ConfigError if it is missing, damaged or too new."""
        try:
            with zipfile.ZipFile(path) as archive:
                return _read(archive, path)
        except ConfigError:
            raise
        except FileNotFoundError:
            raise ConfigError(f"No scene is taught ({path}): run handtracker teach.") from None
        except (PermissionError, IsADirectoryError) as error:
            raise ConfigError(f"Cannot read the scene {path}: {error.strerror}.") from None
        except _DAMAGE:
            raise ConfigError(f"The scene {path} is damaged: {_TEACH_AGAIN}.") from None


def _check_stereo(taught: StereoSetup, now: StereoSetup) -> None:
    """Raise ConfigError if the camera now measures depth in another way than when it was taught."""
    if taught.calibration and now.calibration != taught.calibration:
        raise ConfigError(
            Wording(
                "The camera was calibrated again after the scene was taught, which changes depth: "
                "teach again. Programs that use depthai 3.6 or later calibrate it by themselves."
            )
        )
    for key in ("projector_percent", "confidence", "stereo_resolution"):
        if getattr(now, key) not in (getattr(taught, key), None):
            raise ConfigError(
                Wording(
                    "The scene was taught with {key} = {taught}, but now it is {now}, which "
                    "changes depth: set it back, or teach again.",
                    key=key,
                    taught=getattr(taught, key),
                    now=getattr(now, key),
                )
            )


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(KeyError, TypeError, ValueError),
)


def _read(archive: zipfile.ZipFile, path: str | Path) -> TaughtScene:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ValueError("too large")

    def array(name: str) -> NDArray[Any]:
        return np.load(io.BytesIO(archive.read(f"{name}.npy")))

    about = json.loads(str(array("about")))
    if about["version"] > VERSION:
        raise ConfigError(
            f"The scene {path} has version {about['version']}, but this handtracker reads "
            f"version {VERSION}: upgrade handtracker, or {_TEACH_AGAIN}."
        )
    names = (file.removesuffix(".npy") for file in archive.namelist())
    arrays = {name: array(name) for name in names}
    if about["version"] == 1:
        about, arrays = _from_version_1(about, arrays)
    maps: dict[str, Any] = {
        name: arrays[name].astype(kind, casting="no") for name, kind in _MAP_TYPES.items()
    }
    (height, width), *other_shapes = {values.shape for values in maps.values()}
    if other_shapes or 0 in (height, width) or not np.isfinite(maps["noise_mm"]).all():
        raise ValueError("the maps do not fit together")
    bench = about["bench"]
    stereo = about.get("stereo", _FIRST_STEREO if about["device_id"] else None)
    return TaughtScene(
        intrinsics=Intrinsics(**about["intrinsics"]),
        **{name: about[name] for name in _FACTS},
        stereo=StereoSetup(*stereo) if stereo else None,
        bench=bench and BenchPlane(tuple(bench["origin_mm"]), tuple(bench["up"])),
        thumbnail=array("thumbnail"),
        anchors_px=array("anchors_px"),
        **maps,
    )


def _from_version_1(
    about: dict[str, Any], arrays: dict[str, NDArray[Any]]
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Convert a version 1 scene, which stored where something had moved but not how far."""
    surface_mm = arrays["surface_mm"]
    more = {
        "peak_mm": np.where(arrays["moving"], np.uint16(1), surface_mm),
        "pit_mm": surface_mm,
        "hole_px": np.zeros(surface_mm.shape, np.uint8),
    }
    return about | {"step_per_mm": 0.0, "grain_px": 4.0, "cycle": False}, arrays | more
