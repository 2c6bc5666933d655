"""Compiles MODEL.onnx to BLOB for SHAVES cores. Runs by path, under the compiler's Python 3.9."""

import sys
import tempfile
from pathlib import Path

from openvino.inference_engine import IECore


def compile_model(model: str, shaves: str) -> bytes:
    core = IECore()
    network = core.read_network(model)
    for entry in network.input_info.values():
        entry.precision = "U8"
    for output in network.outputs.values():
        output.precision = "FP16"
    config = {
        "VPU_MYRIAD_PLATFORM": "VPU_MYRIAD_2480",  # naming the chip spares us a device
        "MYRIAD_NUMBER_OF_SHAVES": shaves,
        "MYRIAD_NUMBER_OF_CMX_SLICES": shaves,
        "MYRIAD_THROUGHPUT_STREAMS": "1",
    }
    # With no device, loading fails after it has compiled and before export() can be called.
    # The cache has the blob by then, after one line of XML.
    with tempfile.TemporaryDirectory() as cache:
        core.set_config({"CACHE_DIR": cache}, "")
        try:
            core.load_network(network, "MYRIAD", config)
        except RuntimeError as error:
            if "Can not create infer request" not in str(error):
                raise
        (cached,) = Path(cache).glob("*.blob")
        return cached.read_bytes().partition(b"\n")[2]


if __name__ == "__main__":
    model_path, blob_path, shave_count = sys.argv[1:]
    Path(blob_path).write_bytes(compile_model(model_path, shave_count))
