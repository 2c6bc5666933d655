"""The topics of a recording, and the protobuf types of their messages.

Viewers know the three `foxglove` types by name. Their fields have Foxglove's numbers.
"""

import json
from typing import Any, NamedTuple

from google.protobuf import descriptor_pool, message_factory, timestamp_pb2
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorSet

COLOUR, COLOUR_LENS = "/color/image", "/color/calibration"
DEPTH, DEPTH_LENS = "/depth/image", "/depth/calibration"
FRAME, STATUS = "/frame", "/status"


class Schema(NamedTuple):
    name: str
    encoding: str
    data: bytes
    message_encoding: str


def _protobuf(full_name: str, **fields: str) -> tuple[Any, Schema]:
    """Return a message class and its schema. Fields are numbered in order, and "type[]" repeats."""
    package, name = full_name.split(".")
    files = FileDescriptorSet()
    timestamp_pb2.DESCRIPTOR.CopyToProto(timestamp := files.file.add())
    file = files.file.add(name=f"{package}/{name}.proto", package=package, syntax="proto3")
    file.dependency.append(timestamp.name)
    message = file.message_type.add(name=name)
    for number, (key, kind) in enumerate(fields.items(), 1):
        label = Field.LABEL_REPEATED if kind.endswith("[]") else Field.LABEL_OPTIONAL
        field = message.field.add(name=key, number=number, label=label)
        if kind == "time":
            field.type, field.type_name = Field.TYPE_MESSAGE, ".google.protobuf.Timestamp"
        else:
            field.type = getattr(Field, f"TYPE_{kind.removesuffix('[]').upper()}")
    pool = descriptor_pool.DescriptorPool()  # our own: the caller may have loaded Foxglove's
    for each in files.file:
        pool.Add(each)
    made = message_factory.GetMessageClass(pool.FindMessageTypeByName(full_name))
    return made, Schema(full_name, "protobuf", files.SerializeToString(), "protobuf")


CompressedImage, _COMPRESSED_IMAGE = _protobuf(
    "foxglove.CompressedImage", timestamp="time", data="bytes", format="string", frame_id="string"
)
RawImage, _RAW_IMAGE = _protobuf(
    "foxglove.RawImage",
    timestamp="time",
    width="fixed32",
    height="fixed32",
    encoding="string",
    step="fixed32",
    data="bytes",
    frame_id="string",
)
CameraCalibration, _CALIBRATION = _protobuf(
    "foxglove.CameraCalibration",
    timestamp="time",
    width="fixed32",
    height="fixed32",
    distortion_model="string",
    D="double[]",
    K="double[]",
    R="double[]",
    P="double[]",
    frame_id="string",
)
FrameMessage, _FRAME = _protobuf(
    "handtracker.Frame",
    time_s="double",
    width="uint32",
    height="uint32",
    fps="double",
    camera="string",
    simulated="bool",
    topics="string[]",
    exact_color="bytes[]",
)

# Lichtblick takes only plain types: no "anyOf", "$ref" or null. So this lists what is worth a plot.
_STATUS_FIELDS = {
    "time_s": {"type": "number"},
    "state": {"type": "string"},
    "permit": {"type": "boolean"},
    "causes": {"type": "array", "items": {"type": "string"}},
}
_STATUS = json.dumps({"type": "object", "properties": _STATUS_FIELDS}).encode()

SCHEMAS = {
    COLOUR: _COMPRESSED_IMAGE,
    COLOUR_LENS: _CALIBRATION,
    DEPTH: _RAW_IMAGE,
    DEPTH_LENS: _CALIBRATION,
    FRAME: _FRAME,
    STATUS: Schema("handtracker.Status", "jsonschema", _STATUS, "json"),
}
