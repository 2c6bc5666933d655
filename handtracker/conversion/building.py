"""Builds a checked blob from the name of one of our models, or from a user's ONNX file."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from handtracker.cameras.oak.blobs import check_blob, kind_of, parse_blob
from handtracker.conversion.model_specs import MODEL_SPECS, convert
from handtracker.conversion.myriad import Compiler, check_operators
from handtracker.conversion.originals import read_originals
from handtracker.conversion.to_onnx import OnnxConverter
from handtracker.errors import HandTrackerError, ModelError
from handtracker.inference import catalogue


def prepare(targets: Sequence[str], wheel: Path | None) -> dict[str, onnx.ModelProto]:
    """Return the models to compile, by blob name. Any that would not compile is refused."""
    models = {}
    for path in (Path(target) for target in targets if target not in catalogue.BLOB_NAMES):
        # Under one of our names, it would be taken for one of our verified blobs.
        taken = path.stem.lower() in catalogue.BLOB_NAMES
        name = f"own_{path.stem}" if taken else path.stem
        if name in models:
            raise ModelError(f"Two files would both become {name}.blob: rename one.")
        models[name] = _read_onnx(path)
    if ours := [target for target in targets if target in catalogue.BLOB_NAMES]:
        originals = read_originals(wheel)
        for name in ours:
            models[name] = convert(name, originals[MODEL_SPECS[name].original], OnnxConverter)
    for name, model in models.items():
        check_operators(model, name)
    return models


def build(compiler: Compiler, model: onnx.ModelProto, name: str, shaves: int, folder: Path) -> Path:
    """Compile, and keep the result only if it is the blob that was asked for."""
    content, label = compiler.compile(model, name, shaves), Path(f"{name}.blob")
    try:
        if name in catalogue.BLOB_NAMES:
            found = check_blob(content, label, kind_of(name)).shaves
        else:
            found = parse_blob(content, label).numShaves
        if found != shaves:
            raise ModelError(f"{label} is for {found} SHAVEs, not {shaves}: build it again.")
    except ModelError as error:
        raise HandTrackerError(f"{compiler.title} gave an unusable result. {error}") from error
    return catalogue.store(folder, label.name, content)


def _read_onnx(path: Path) -> onnx.ModelProto:
    if path.suffix.lower() != ".onnx":
        names = ", ".join(catalogue.BLOB_NAMES)
        raise ModelError(f"There is no blob {str(path)!r}: give an .onnx file, or one of {names}.")
    if not path.exists():
        raise ModelError(f"{path} does not exist: check the path.")
    with suppress(DecodeError):
        model = onnx.load_from_string(catalogue.read_checked(path))
        if model.graph.node:
            return model
    raise ModelError(f"{path} is not a whole ONNX model: export it again.")
