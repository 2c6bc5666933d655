"""`handtracker models`: check the models and blobs, or compile blobs."""

import argparse
from collections.abc import Callable
from pathlib import Path

from handtracker.cameras.oak.blobs import MAX_SHAVES, load_blob
from handtracker.cli.options import positive_number
from handtracker.errors import HandTrackerError, InputError, ModelError
from handtracker.inference import catalogue
from handtracker.inference.cpu import Model

SERVICE_URL = "https://blobconverter.luxonis.com"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_check, blobs=[], models_dir=None)
    actions = parser.add_subparsers(metavar="ACTION")
    check = actions.add_parser("check", aliases=["list"], help="list and check them (default)")
    check.add_argument("blobs", nargs="*", metavar="FILE.blob", help="check these instead")
    check.add_argument("--models-dir", type=Path, metavar="FOLDER", help="a folder of your own")

    build = actions.add_parser("build", help="compile blobs for the camera")
    build.set_defaults(action=_build)
    add = build.add_argument
    add("targets", nargs="*", metavar="NAME", help="blobs of ours (default: all), or .onnx files")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where the blobs go")
    add("--shaves", type=int, default=4, metavar="N", help="cores for each network (default: 4)")
    add("--wheel", type=Path, help="a mediapipe 0.10.21 wheel (default: download it)")
    add("--python", type=Path, help="a Python 3.9 for the compiler (default: find one)")
    add("--online", action="store_true", help="upload the models to Luxonis's blobconverter")
    add("--url", help=f"with --online, the service (default: {SERVICE_URL})")
    add("--timeout", type=positive_number, default=600, metavar="S", help="a blob (default: 600)")


def run(args: argparse.Namespace) -> int:
    return args.action(args)


def _check(args: argparse.Namespace) -> int:
    folder = args.models_dir
    # So that a wrong folder gives one error, not one for each file.
    catalogue.locate("palm_full.onnx", folder)
    models = [] if args.blobs else catalogue.MODEL_NAMES
    blobs = args.blobs or catalogue.BLOB_NAMES
    sound = [_print_check(_describe_model, name, folder) for name in models]
    sound += [_print_check(_describe_blob, name, folder) for name in blobs]
    if not all(sound):
        raise ModelError(f"{sound.count(False)} of {len(sound)} files failed: see the list above.")
    return 0


def _print_check(
    describe: Callable[[str, Path | None], str], name: str, folder: Path | None
) -> bool:
    try:
        print(describe(name, folder))
    except ModelError as error:
        print(f"{'FAILED':12}{error}")
        return False
    return True


def _describe_model(name: str, folder: Path | None) -> str:
    model, path = Model(name, [], folder), catalogue.locate(f"{name}.onnx", folder)
    hashed = path.name.lower() in catalogue.read_manifest(path.parent)
    return _row(hashed, path, model.input_px, "CPU")


def _describe_blob(name: str, folder: Path | None) -> str:
    blob = load_blob(name, folder)
    return _row(blob.verified, blob.path, blob.input_px, f"{blob.shaves} SHAVEs")


def _row(verified: bool, path: Path, input_px: int, runs_on: str) -> str:
    state = "ok" if verified else "unverified"
    size_mb = path.stat().st_size / 1e6
    return f"{state:12}{input_px or 'any':>3} px  {runs_on:10}{size_mb:5.1f} MB  {path}"


def _build(args: argparse.Namespace) -> int:
    if not 1 <= args.shaves <= MAX_SHAVES:
        raise InputError(f"--shaves is {args.shaves}: choose 1 to {MAX_SHAVES}.")
    if args.url and not args.online:
        raise InputError("--url names an online service: add --online.")
    try:
        from handtracker.conversion import building, myriad
    except ModuleNotFoundError as error:
        raise HandTrackerError(
            f"Building needs the models extra ({error.name} is missing): pip install onnx tflite"
        ) from error
    args.output.mkdir(parents=True, exist_ok=True)
    models = building.prepare(args.targets or catalogue.BLOB_NAMES, args.wheel)
    if args.online:
        compiler = myriad.online_compiler(args.timeout, args.url or SERVICE_URL)
    else:
        compiler = myriad.offline_compiler(args.timeout, args.python)
    for name, model in models.items():
        path = building.build(compiler, model, name, args.shaves, args.output)
        print(f"Built {path} for {args.shaves} SHAVEs.", flush=True)
    return 0
