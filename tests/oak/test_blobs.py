import math

import onnxruntime
import pytest

from handtracker.cameras.oak.blobs import load_blob, twin_of
from handtracker.errors import ModelError
from handtracker.inference.catalogue import BLOB_NAMES, read_model, store
from tests.support.blobs import palm_128, renamed, resized, shipped, with_shaves


@pytest.fixture
def saved(tmp_path):
    def save(content, name="their.blob"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", BLOB_NAMES)
def test_a_shipped_blob_has_the_interface_of_its_twin(name):
    blob = load_blob(name)
    assert (blob.verified, blob.twin, blob.shaves) == (True, name, 4)
    assert all(role == layer for role, layer in blob.outputs.items())
    twin = onnxruntime.InferenceSession(read_model(twin_of(blob.content)))
    [picture] = twin.get_inputs()
    assert (picture.name, picture.shape) == (blob.input_name, [1, 3, blob.input_px, blob.input_px])
    sizes = {name: math.prod(layer.dims) for name, layer in blob.dai_blob.networkOutputs.items()}
    assert sizes == {output.name: math.prod(output.shape) for output in twin.get_outputs()}


def test_a_copy_of_ours_is_verified_under_any_name(saved):
    assert load_blob(saved(shipped("landmark_lite"), "我的.BLOB")).twin == "landmark_lite"


def test_blobs_rebuilt_for_six_shaves_replace_ours(tmp_path):
    """luxonis/depthai-unity#59: 6-SHAVE blobs cured a crash on the OAK-D Lite."""
    store(tmp_path, "palm_lite.blob", with_shaves(shipped("palm_lite"), 6))
    blob = load_blob("palm_lite", tmp_path)
    assert (blob.shaves, blob.verified) == (6, True)
    assert twin_of(blob.content, tmp_path) == "palm_lite"


def test_a_foreign_palm_blob_loads_unverified(saved):
    blob = load_blob(saved(palm_128()), kind="palm")
    assert (blob.input_px, blob.verified) == (128, False)
    assert blob.outputs == {"boxes": "regressors", "logits": "classificators"}
    with pytest.raises(ModelError, match="Only a real OAK"):
        twin_of(blob.content)


def test_a_foreign_landmark_blob_has_its_outputs_told_apart(saved):
    layers = {
        "landmarks": "Identity_dense",  # sorts after the next three
        "presence": "Identity_1",
        "handedness": "Identity_2",
        "world": "Identity_3_dens",
    }
    blob = load_blob(saved(renamed(shipped("landmark_lite"), **layers)))
    assert (blob.kind, blob.outputs, blob.verified) == ("landmark", layers, False)


def test_one_of_our_names_does_not_make_a_blob_verified(saved):
    assert not load_blob("palm_lite", saved(palm_128(), "palm_lite.blob").parent).verified


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda blob: b"<html>Bad gateway</html>", "not a whole Myriad X blob"),
        (lambda blob: bytes(len(blob)), "not a whole Myriad X blob"),
        (lambda blob: blob[:-1000], "not a whole Myriad X blob"),
        (lambda blob: blob[:68] + b"\xff" * 64 + blob[132:], "not a whole Myriad X blob"),
        (lambda blob: with_shaves(blob, 17), "asks for 17 SHAVEs"),
        (lambda blob: resized(blob, ((192, 192, 3, 1), (3, 192, 192, 1))), "planar 8-bit"),
        (lambda blob: resized(blob, ((18, 2016, 1), (12, 2016, 1))), "neither a palm nor"),
    ],
)
def test_an_unusable_blob_is_refused(saved, spoil, complaint):
    with pytest.raises(ModelError, match=complaint):
        load_blob(saved(spoil(shipped("palm_lite"))))


def test_a_flipped_bit_in_the_weights_is_caught_by_the_hash(tmp_path):
    path = store(tmp_path, "palm_lite.blob", shipped("palm_lite"))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(ModelError, match="is damaged"):
        load_blob("palm_lite", tmp_path)


def test_a_blob_of_the_wrong_kind_or_none_is_refused(saved, tmp_path):
    with pytest.raises(ModelError, match="of kind palm: give one of kind landmark"):
        load_blob(saved(shipped("palm_lite")), kind="landmark")
    with pytest.raises(ModelError, match="does not exist"):
        load_blob(tmp_path / "typo.blob")
