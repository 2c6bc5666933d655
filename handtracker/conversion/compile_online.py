"""Has the service at URL compile MODEL.onnx to BLOB for SHAVES cores, in the current folder."""

import sys
import tempfile
from pathlib import Path
from typing import NoReturn

import blobconverter


def _nothing_cached(url: str) -> NoReturn:
    raise FileNotFoundError(url)


def compile_model(model: str, shaves: str, url: str) -> Path:
    # blobconverter first asks a bucket on Amazon S3 for a cached blob, whatever it is told.
    # That is its only GET.
    blobconverter.requests.get = _nothing_cached
    # Its files, among them a cache that goes by name rather than content, go where ours do.
    tempfile.tempdir = str(Path.cwd())
    blobconverter.set_defaults(output_dir=Path.cwd(), silent=True)
    blob = blobconverter.from_onnx(
        model,
        url=url,
        shaves=int(shaves),
        version="2021.4",  # that of the offline compiler
        use_cache=False,
        optimizer_params=[],  # the default bakes in a mean and a scale
        compile_params=["-ip U8"],
    )
    return Path(blob)


if __name__ == "__main__":
    model_path, blob_path, shave_count, service = sys.argv[1:]
    compile_model(model_path, shave_count, service).replace(blob_path)
