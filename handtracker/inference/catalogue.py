"""Finds model files, ours or the user's, and checks them against their folder's manifest."""

import hashlib
import json
from pathlib import Path

from handtracker.errors import ModelError
from handtracker.files import write_atomically

BLOB_NAMES = (
    "palm_lite",
    "palm_full",
    "palm_lite_edge",
    "palm_full_edge",
    "landmark_lite",
    "landmark_full",
    "landmark_fast",
)
MODEL_NAMES = (
    *BLOB_NAMES,
    "palm_full_part",
    "pose_detection",
    "pose_landmark",
)
MANIFEST = "manifest.json"
MANIFEST_VERSION = 1
MAX_FILE_BYTES = 256 * 2**20


def _shipped_folder(name: str) -> Path:
    """Return our "models" or "blobs" folder, in the installed package or in a checkout."""
    package = Path(__file__).resolve().parents[1]
    in_checkout = (package.parent / "pyproject.toml").exists() and not (package / name).exists()
    return (package.parent if in_checkout else package) / name


MODELS_DIR = _shipped_folder("models")
BLOBS_DIR = _shipped_folder("blobs")
_SHIPPED = (MODELS_DIR, BLOBS_DIR)


def read_model(name: str, folder: Path | None = None) -> bytes:
    """Return the ONNX file of one of `MODEL_NAMES`, from `folder` if it is there."""
    if name not in MODEL_NAMES:
        raise ModelError(f"There is no model {name!r}: choose one of {', '.join(MODEL_NAMES)}.")
    return read_checked(locate(f"{name}.onnx", folder))


def locate(file_name: str, folder: Path | None = None) -> Path:
    """Return the path of a model or blob, from `folder` if it is there, and otherwise ours."""
    ours = (BLOBS_DIR if file_name.endswith(".blob") else MODELS_DIR) / file_name
    if folder is None:
        return ours
    folder = Path(folder)
    if not folder.is_dir():
        raise ModelError(f"The models folder {folder} does not exist: check the path.")
    present = {path.name.lower(): path for path in folder.iterdir()}
    if file_name in present or file_name in read_manifest(folder):
        return present.get(file_name, folder / file_name)
    known = [f"{name}{suffix}" for name in MODEL_NAMES for suffix in (".onnx", ".blob")]
    if present.keys().isdisjoint(known):
        raise ModelError(f"{folder} holds no model: name the files as ours, such as {file_name}.")
    return ours


def read_checked(path: Path) -> bytes:
    """Return a file's content, after checking it against its folder's manifest, if any."""
    ours = path.parent in _SHIPPED
    cure = "reinstall handtracker" if ours else "copy or build it again"
    if not path.is_file():
        raise ModelError(f"{path} is missing: {cure}.")
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise ModelError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, so no model: check the path.")
    if size == 0:
        raise ModelError(f"{path} is empty: {cure}.")
    content = path.read_bytes()
    expected = read_manifest(path.parent).get(path.name.lower())
    if expected not in (None, sha256(content)):
        raise ModelError(f"{path} is damaged (its hash is not the one in {MANIFEST}): {cure}.")
    return content


def read_manifest(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each file, by name. A user's folder need not have a manifest."""
    path = folder / MANIFEST
    if not path.exists():
        if folder in _SHIPPED:
            raise ModelError(f"{path} is missing: reinstall handtracker.")
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        if "sha256" not in manifest and folder not in _SHIPPED:
            return {}  # the name is a common one: this is another program's
        if manifest["version"] <= MANIFEST_VERSION:
            return {name.lower(): digest.lower() for name, digest in manifest["sha256"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError(f"{path} is damaged: copy or build its folder again.") from None
    raise ModelError(f"{path} is from a newer handtracker: upgrade handtracker.")


def store(folder: Path, file_name: str, content: bytes) -> Path:
    """Write a model or blob, and enter it in the folder's manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    hashes = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    hashes[file_name] = sha256(content)
    manifest = {"version": MANIFEST_VERSION, "sha256": dict(sorted(hashes.items()))}
    write_atomically(folder / file_name, content)
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")
    return folder / file_name


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
