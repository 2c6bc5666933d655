"""The shipped files are what the source builds. These use what a first build has downloaded."""

import numpy as np
import onnxruntime
import pytest

from handtracker.cameras.oak.blobs import load_blob
from handtracker.cli.main import main
from handtracker.conversion import originals, toolchain
from handtracker.conversion.model_specs import MODEL_SPECS, convert
from handtracker.conversion.to_onnx import CpuOnnxConverter, OnnxConverter
from handtracker.inference.catalogue import read_model


@pytest.fixture(scope="module")
def networks():
    wheel = originals.cached_wheel()
    if wheel is None:
        pytest.skip("Google's wheel is not downloaded: run scripts/build_blobs.py once")
    return originals.read_originals(wheel)


@pytest.mark.parametrize("name", MODEL_SPECS)
def test_a_model_is_rebuilt_byte_for_byte(networks, name):
    model = convert(name, networks[MODEL_SPECS[name].original], CpuOnnxConverter)
    assert model.SerializeToString() == read_model(name)


@pytest.mark.parametrize("name", ["palm_lite", "palm_full_edge", "landmark_full", "landmark_fast"])
def test_the_form_for_the_myriad_computes_what_its_twin_does(networks, name):
    compiled = convert(
        name, networks[MODEL_SPECS[name].original], OnnxConverter
    ).SerializeToString()
    sessions = [onnxruntime.InferenceSession(model) for model in (compiled, read_model(name))]
    shape = sessions[0].get_inputs()[0].shape
    picture = np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)
    for ours, twins in zip(*(s.run(None, {"image": picture}) for s in sessions), strict=True):
        np.testing.assert_allclose(ours, twins, atol=0.01)


@pytest.mark.skipif(not toolchain.is_installed(), reason="run scripts/build_blobs.py once")
def test_a_blob_is_rebuilt_byte_for_byte(networks, tmp_path):
    assert main(["models", "build", "palm_lite_edge", "-o", str(tmp_path)]) == 0
    assert (tmp_path / "palm_lite_edge.blob").read_bytes() == load_blob("palm_lite_edge").content
