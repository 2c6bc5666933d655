"""Loads Myriad X blobs, ours or the user's, and checks them before a device sees them."""

import math
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from handtracker.cameras.oak.library import dai
from handtracker.errors import ModelError
from handtracker.inference import catalogue

BlobKind = Literal["palm", "edge_palm", "landmark"]

MAX_SHAVES = 16
# For each kind and input size, the number of values in each output, by role.
LAYOUTS: dict[tuple[BlobKind, int], dict[str, int]] = {
    ("palm", 192): {"boxes": 2016 * 18, "logits": 2016},
    ("palm", 128): {"boxes": 896 * 18, "logits": 896},
    ("edge_palm", 192): {"palms": 8 * 19},
    ("landmark", 224): {"landmarks": 63, "world": 63, "presence": 1, "handedness": 1},
    ("landmark", 160): {"landmarks": 63, "world": 63, "presence": 1, "handedness": 1},
}

_HEADER = struct.Struct("<4s48xII")  # an ELF header, then a magic number and the file's size
_SHAVES = struct.Struct("<100xI")
_MAGIC = (b"\x7felf", 9709)


@dataclass(frozen=True)
class Blob:
    """A network compiled for the Myriad X, with what has been checked about it."""

    path: Path
    kind: BlobKind
    input_name: str
    input_px: int
    outputs: Mapping[str, str]
    """The name of the output layer for each role."""
    shaves: int
    twin: str | None
    """The name of the model that it was compiled from, if a manifest lists it."""
    content: bytes = field(repr=False)
    dai_blob: dai.OpenVINO.Blob = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def verified(self) -> bool:
        """Whether a manifest lists this blob. Otherwise only its shapes have been checked."""
        return self.twin is not None


def load_blob(name: str | Path, folder: Path | None = None, kind: BlobKind | None = None) -> Blob:
    """Load one of `BLOB_NAMES`, from `folder` if it is there, or a .blob file of this `kind`."""
    if name in catalogue.BLOB_NAMES:
        path = catalogue.locate(f"{name}.blob", folder)
        kind = kind or kind_of(str(name))
    else:
        path = Path(name)
        if not path.exists():
            raise ModelError(f"{path} does not exist: check the path.")
    return check_blob(catalogue.read_checked(path), path, kind, on_disk=True)


def kind_of(name: str) -> BlobKind:
    """Return the kind of one of `BLOB_NAMES`."""
    if name.startswith("landmark"):
        return "landmark"
    return "edge_palm" if name.endswith("_edge") else "palm"


def check_blob(content: bytes, path: Path, kind: BlobKind | None, *, on_disk: bool = False) -> Blob:
    """Check the inputs, outputs and SHAVE count of the blob that is, or will be, at `path`."""
    parsed = parse_blob(content, path, on_disk=on_disk)
    input_name, input_px = _picture_input(parsed, path)
    found, outputs = _identify(parsed, input_px, path)
    if kind not in (None, found):
        raise ModelError(f"{path} is a blob of kind {found}: give one of kind {kind} here.")
    if not 1 <= parsed.numShaves <= MAX_SHAVES:
        raise ModelError(f"{path} asks for {parsed.numShaves} SHAVEs: compile it for 4.")
    twin = _twin_name(content, path.parent)
    return Blob(path, found, input_name, input_px, outputs, parsed.numShaves, twin, content, parsed)


def parse_blob(content: bytes, path: Path, *, on_disk: bool = False) -> dai.OpenVINO.Blob:
    """Parse a Myriad X blob. Raises ModelError if it is damaged."""
    damaged = ModelError(f"{path} is not a whole Myriad X blob: copy or build it again.")
    if len(content) < _HEADER.size:
        raise damaged
    signature, magic, size = _HEADER.unpack_from(content)
    if (signature.lower(), magic) != _MAGIC or size > len(content):
        raise damaged
    try:
        if on_disk:  # several times faster, but depthai cannot open every path
            with suppress(RuntimeError, TypeError):
                return dai.OpenVINO.Blob(path)
        return dai.OpenVINO.Blob(bytearray(content))
    except (RuntimeError, ValueError, IndexError, MemoryError) as error:
        raise damaged from error


def shaves_of(content: bytes) -> int:
    """Return how many SHAVE cores a checked blob was compiled for."""
    return _SHAVES.unpack_from(content)[0]


def twin_of(content: bytes, folder: Path | None = None) -> str:
    """Return the name of the ONNX model that computes the same as this blob."""
    twin = _twin_name(content, folder)
    if twin is None:
        raise ModelError(
            "Only a real OAK can run a blob that we did not build: use the full model."
        )
    return twin


def _twin_name(content: bytes, folder: Path | None) -> str | None:
    digest = catalogue.sha256(content)
    for place in filter(None, (catalogue.BLOBS_DIR, folder)):
        hashes = catalogue.read_manifest(place)
        for name in catalogue.BLOB_NAMES:
            if hashes.get(f"{name}.blob") == digest:
                return name
    return None


def _picture_input(blob: dai.OpenVINO.Blob, path: Path) -> tuple[str, int]:
    match list(blob.networkInputs.values()):
        case [dai.TensorInfo(name=name, dims=[width, height, 3, 1], dataType=data_type)] if (
            width == height and data_type == dai.TensorInfo.DataType.U8F
        ):
            return name, width
    raise ModelError(f"{path} does not take one square, planar 8-bit picture: compile with -ip U8.")


def _identify(
    blob: dai.OpenVINO.Blob, input_px: int, path: Path
) -> tuple[BlobKind, dict[str, str]]:
    """Return the blob's kind and its layers' roles, by their sizes, as converters rename them."""
    layers = blob.networkOutputs
    if any(layer.dataType != dai.TensorInfo.DataType.FP16 for layer in layers.values()):
        raise ModelError(f"{path} has outputs that are not FP16: compile it with FP16 outputs.")
    sizes = {name: math.prod(layer.dims) for name, layer in layers.items()}
    names = sorted(sizes, key=lambda name: (-sizes[name], _is_second_of_its_size(name), name))
    for (kind, side_px), roles in LAYOUTS.items():
        if side_px == input_px and list(roles.values()) == [sizes[name] for name in names]:
            return kind, dict(zip(roles, names, strict=True))
    raise ModelError(
        f"{path} is neither a palm nor a landmark model "
        f"(input {input_px} px, outputs {sizes}): give a MediaPipe hand model."
    )


def _is_second_of_its_size(layer: str) -> bool:
    return any(mark in layer for mark in ("world", "Identity_3", "handedness", "Identity_2"))
