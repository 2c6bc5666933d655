"""The shipped ONNX files against each other, and against a rendered hand's true joints."""

import math

import numpy as np
import onnx
import onnxruntime
import pytest

from handtracker.errors import ModelError
from handtracker.inference.catalogue import read_model
from handtracker.inference.cpu import CpuNetworks, Model
from handtracker.inference.networks import PalmOutput
from handtracker.settings import MODEL_SIZES, TrackerSettings
from handtracker.simulation.scenes import open_scene
from handtracker.tracking.crops import cut
from handtracker.tracking.palms import decode_palms
from handtracker.tracking.portable.geometry import (
    Crop,
    crop_from_landmarks,
    mean_distance,
    palm_from_row,
    whole_picture,
)

both_sizes = pytest.mark.parametrize("size", ["lite", "full"])


@pytest.fixture(scope="module")
def crowd():
    return open_scene("crowd").render(1.0)


@pytest.mark.parametrize("size", MODEL_SIZES)
def test_landmarks_lie_on_the_true_joints(crowd, size):
    model = Model(f"landmark_{size}", ["landmarks", "presence"], None)
    for joints_mm in crowd.joints_mm:
        truth = crowd.intrinsics.to_picture(joints_mm).tolist()
        crop = crop_from_landmarks(truth)
        landmarks, presence = model(cut(crowd.image, crop, model.input_px))
        found = crop.to_picture(landmarks.reshape(21, 3)[:, :2] / 224)
        assert presence.item() > 0.5
        assert mean_distance(found, truth) < 0.04 * crop.side


@pytest.mark.parametrize(
    ("side_px", "angle"), [(1152, 0), (1152, math.pi / 2), (1728, 0)], ids=["wide", "tall", "far"]
)
def test_leaving_out_the_black_border_finds_the_same_palms(crowd, side_px, angle):
    view = Crop(576, 324, side_px, angle)
    picture = cut(crowd.image, view, 192, black_border=True)
    boxes, logits = Model("palm_full", ["boxes", "logits"], None)(picture)
    [trimmed], _ = CpuNetworks(TrackerSettings()).run([picture], [])
    expected, found = (
        sorted(palm.centre for palm in decode_palms(output, view, 192, 0.5))
        for output in (PalmOutput(boxes[0], logits.ravel()), trimmed)
    )
    assert trimmed.logits[0] != logits.flat[0]  # so the border was left out
    assert len(found) == len(expected) > 0
    assert mean_distance(found, expected) < 10


@both_sizes
def test_a_users_model_with_no_fixed_size_is_refused(tmp_path, size):
    (tmp_path / f"palm_{size}.onnx").write_bytes(read_model("palm_full_part"))
    with pytest.raises(ModelError, match="no fixed input size"):
        CpuNetworks(TrackerSettings(pd_model=size, models_dir=tmp_path))


def test_a_users_landmark_model_of_another_size_is_refused(tmp_path):
    (tmp_path / "landmark_full.onnx").write_bytes(read_model("landmark_fast"))
    with pytest.raises(ModelError, match="does not take 224 px"):
        CpuNetworks(TrackerSettings(models_dir=tmp_path))


def test_a_black_picture_has_no_palm():
    networks = CpuNetworks(TrackerSettings())
    [output], _ = networks.run([np.zeros((192, 192, 3), np.uint8)], [])
    assert not decode_palms(output, whole_picture(192, 192), 192, 0.01)


@both_sizes
def test_the_edge_model_finds_the_palms_that_the_host_decodes(crowd, size):
    view = whole_picture(1152, 648)
    picture = cut(crowd.image, view, 192, black_border=True)
    boxes, logits = Model(f"palm_{size}", ["boxes", "logits"], None)(picture)
    expected = decode_palms(PalmOutput(boxes[0], logits.ravel()), view, 192, 0.5)
    [rows] = Model(f"palm_{size}_edge", ["palms"], None)(picture)
    found = [palm_from_row(row, view) for row in rows.tolist() if row[0] >= 0.5]
    assert len(found) == len(expected) > 1
    for ours, theirs in zip(found, expected, strict=True):
        assert mean_distance(ours.keypoints, theirs.keypoints) < 0.15 * theirs.side


@pytest.mark.parametrize("level", [0, 255])
@both_sizes
def test_the_edge_model_fills_every_row_when_there_is_no_palm(size, level):
    [rows] = Model(f"palm_{size}_edge", ["palms"], None)(np.full((192, 192, 3), level, np.uint8))
    assert rows.shape == (8, 19)
    assert ((rows[:, 0].astype(np.float16) > 0) & (rows[:, 0] < 0.5)).all()


@pytest.mark.parametrize("network", ["palm", "landmark"])
@both_sizes
def test_onnxruntime_never_has_to_return_to_its_blocked_layout(tmp_path, network, size):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    model = read_model(f"{network}_{size}")
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    operators = {node.op_type for node in onnx.load(tmp_path / "optimised.onnx").graph.node}
    assert not operators & {"ReorderInput", "PRelu", "Pad", "Cast"}
