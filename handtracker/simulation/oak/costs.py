"""How long a Myriad X takes over each job. The figures are others' measurements, not ours."""

import json
import math
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import platformdirs

from handtracker.files import write_atomically
from handtracker.inference.catalogue import read_model, sha256

ENGINES = 2  # neural compute engines: no more networks than these run at a time
# Networks this small wait for memory, so their time follows the values that their layers write.
# Fitted at 4 SHAVEs to the frame rates of geaxgx/depthai_hand_tracker (36 FPS with MediaPipe's lite
# landmark model and 26 with the full one) and to 49 ms reported for its 192 px palm model.
NETWORK_S, NETWORK_S_PER_VALUE, FITTED_SHAVES = 0.0035, 4.1e-9, 4
SHAVE_SHARE = 0.4  # of that time. Luxonis: YOLOv7-tiny takes 141 ms on 6 SHAVEs, and 118 on 13
BESIDE_STEREO = 1.2  # with depth, those frame rates fall to 29 and 22

# Luxonis's low-latency tutorial: from the end of exposure to the link, by the sensor's pixels.
READOUT_S = {640 * 400: 0.007, 1280 * 800: 0.021, 1920 * 1080: 0.024, 3840 * 2160: 0.048}
# No figure is published for ImageManip. Luxonis's trace has 2.3 ms for one plane on the same warp
# engine. We take half of that to start, and half for each 640x400 values read or written.
WARP_S, WARP_VALUES = 0.0023, 640 * 400
SCRIPT_S_PER_MESSAGE = 0.001  # our assumption, for all the Python that leads up to one


class Cable(NamedTuple):
    usb_speed: str
    """The speed, as depthai names it."""
    down_bytes_per_s: float
    up_bytes_per_s: float
    delay_s: float
    duplex: bool = True
    max_projector: float = 1.0
    """The strength of the projector beyond which the power fails, and the link with it."""


CABLES = {  # USB 3 and PoE as in that tutorial; the others at what their standards leave
    "usb3": Cable("SUPER", 2.8e9 / 8, 2.2e9 / 8, 0.0002),
    "usb3-weak": Cable("SUPER", 2.8e9 / 8, 2.2e9 / 8, 0.0002, max_projector=0.3),
    "usb2": Cable("HIGH", 35e6, 35e6, 0.0005, duplex=False),
    "poe": Cable("UNKNOWN", 797e6 / 8, 264e6 / 8, 0.0026),
    "poe100": Cable("UNKNOWN", 94e6 / 8, 94e6 / 8, 0.0026),
}


def network_s(twin: str, shaves: int, beside_stereo: bool) -> float:
    fitted_s = NETWORK_S + NETWORK_S_PER_VALUE * _values_written(read_model(twin))
    by_shaves = 1 - SHAVE_SHARE + SHAVE_SHARE * FITTED_SHAVES / shaves
    return fitted_s * by_shaves * (BESIDE_STEREO if beside_stereo else 1)


def readout_s(pixels: int) -> float:
    return float(np.interp(pixels, list(READOUT_S), list(READOUT_S.values())))


def manip_s(values: float) -> float:
    return WARP_S * (1 + values / WARP_VALUES) / 2


@cache
def _values_written(model: bytes) -> int:
    """Return how many values a model writes. It is cached on disk, as counting is slow."""
    path = platformdirs.user_cache_path("handtracker", appauthor=False) / f"{sha256(model)}.values"
    with suppress(OSError, ValueError):
        return int(path.read_bytes())
    count = _count_values_written(model)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, str(count).encode())
    return count


def _count_values_written(model: bytes) -> int:
    """Count the values that a model's convolutions write, from onnxruntime's profile."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    with tempfile.TemporaryDirectory() as folder:
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder) / "run")
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        [picture] = session.get_inputs()
        session.run(None, {picture.name: np.zeros(picture.shape, np.float32)})
        events = json.loads(Path(session.end_profiling()).read_bytes())
    layers = [event["args"] for event in events if "Conv" in event["args"].get("op_name", "")]
    outputs = [output for layer in layers for output in layer["output_type_shape"]]
    return sum(math.prod(shape) for output in outputs for shape in output.values())
