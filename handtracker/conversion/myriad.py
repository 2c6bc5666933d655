"""Compiles ONNX models for the Myriad X, on this computer or through Luxonis's service."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from handtracker.conversion import toolchain
from handtracker.errors import HandTrackerError, ModelError
from handtracker.inference.catalogue import MAX_FILE_BYTES

# fmt: off
OPERATORS = frozenset({
    "Add", "AveragePool", "BatchNormalization", "Cast", "Ceil", "Clip", "Concat", "Constant",
    "Conv", "ConvTranspose", "DepthToSpace", "Div", "Dropout", "Elu", "Erf", "Exp", "Expand",
    "Flatten", "Floor", "Gather", "Gemm", "GlobalAveragePool", "GlobalMaxPool", "Identity",
    "LeakyRelu", "Log", "MatMul", "Max", "MaxPool", "Min", "Mul", "Neg", "NonMaxSuppression",
    "PRelu", "Pad", "Pow", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum", "Relu", "Reshape",
    "Resize", "Shape", "Sigmoid", "Slice", "Softmax", "Split", "Sqrt", "Squeeze", "Sub", "Sum",
    "Tanh", "Tile", "TopK", "Transpose", "Unsqueeze",
})
# fmt: on


def check_operators(model: onnx.ModelProto, name: str) -> None:
    """Refuse unsupported operators by name, as the compiler's own error is late and obscure."""
    used = {
        node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
        for node in model.graph.node
    }
    if lacking := sorted(used - OPERATORS):
        raise ModelError(
            f"{name} uses operators that we cannot compile for the Myriad X "
            f"({', '.join(lacking)}): export it without them."
        )


@dataclass(frozen=True)
class Compiler:
    """A compiler command that takes MODEL BLOB SHAVES. It runs as a child, as it can hang."""

    title: str
    command: Sequence[str | Path]
    timeout_s: float
    cure: str
    more_arguments: Sequence[str] = ()
    environment: Mapping[str, str] | None = None

    def compile(self, model: onnx.ModelProto, name: str, shaves: int) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            # Plain names: both compilers stumble over some characters in a path.
            source, blob = Path(folder, "model.onnx"), Path(folder, "result.blob")
            source.write_bytes(model.SerializeToString())
            reason = self._run([source.name, blob.name, str(shaves)], folder)
            if reason is None and blob.stat().st_size > MAX_FILE_BYTES:
                reason = "the result is too large to be a blob"
            if reason is None:
                return blob.read_bytes()
        raise HandTrackerError(f"{self.title} did not compile {name} ({reason}): {self.cure}.")

    def _run(self, arguments: list[str], folder: str) -> str | None:
        """Run the compiler, and return the reason for a failure, or None."""
        command = [*self.command, *arguments, *self.more_arguments]
        try:
            result = subprocess.run(
                command,
                cwd=folder,
                env=self.environment,
                timeout=self.timeout_s,
                capture_output=True,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"no result within {self.timeout_s:g} s"
        if result.returncode == 0:
            return None
        # An exception's line, and then what the service had to say.
        lines = result.stderr.decode(errors="replace").strip().splitlines()
        said = [*lines[-1:], result.stdout.decode(errors="replace")[-300:]]
        return " ".join(" ".join(said).split())[:600] or f"exit code {result.returncode}"


def offline_compiler(timeout_s: float, python39: Path | None = None) -> Compiler:
    tools = toolchain.set_up(python39)
    program = Path(__file__).with_name("compile_offline.py")
    cure = "install any library named there (libusb-1.0, libpython3.9), or build with --online"
    command = (tools.python, "-I", program)
    return Compiler("OpenVINO", command, timeout_s, cure, environment=tools.environment)


def online_compiler(timeout_s: float, url: str) -> Compiler:
    command = [sys.executable, "-m", "handtracker.conversion.compile_online"]
    cure = "try again later, or build without --online"
    return Compiler(url, command, timeout_s, cure, [url.rstrip("/")])
