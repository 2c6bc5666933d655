import json

import pytest

from handtracker.errors import ModelError
from handtracker.inference import catalogue
from handtracker.inference.catalogue import read_model, store


def test_the_manifests_list_exactly_the_shipped_files():
    for folder, names, suffix in (
        (catalogue.MODELS_DIR, catalogue.MODEL_NAMES, ".onnx"),
        (catalogue.BLOBS_DIR, catalogue.BLOB_NAMES, ".blob"),
    ):
        found = {f.name: catalogue.sha256(f.read_bytes()) for f in folder.glob(f"*{suffix}")}
        assert found == catalogue.read_manifest(folder)
        assert set(found) == {name + suffix for name in names}


def test_a_users_folder_replaces_only_the_files_that_it_has(tmp_path):
    folder = tmp_path / "模型"
    folder.mkdir()
    (folder / "Palm_Lite.ONNX").write_bytes(b"mine")
    assert read_model("palm_lite", folder) == b"mine"
    assert read_model("palm_full", folder) == read_model("palm_full")


def test_a_manifest_saved_by_notepad_is_read(tmp_path):
    store(tmp_path, "palm_lite.onnx", b"mine")
    manifest = tmp_path / "manifest.json"
    manifest.write_text(manifest.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert catalogue.read_manifest(tmp_path) == {"palm_lite.onnx": catalogue.sha256(b"mine")}


def test_another_programs_manifest_is_ignored(tmp_path):
    (tmp_path / "palm_lite.onnx").write_bytes(b"mine")
    (tmp_path / "manifest.json").write_text('{"name": "a browser extension"}')
    assert read_model("palm_lite", tmp_path) == b"mine"


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("palm_lite.onnx", b"mind", "palm_lite.onnx is damaged"),
        ("palm_lite.onnx", b"", "palm_lite.onnx is empty"),
        ("palm_lite.onnx", None, "palm_lite.onnx is missing"),
        ("manifest.json", b'{"version": 1, "sha2', "manifest.json is damaged"),
        ("manifest.json", b'{"version": 1, "sha256": [1]}', "manifest.json is damaged"),
        ("manifest.json", json.dumps({"version": 2, "sha256": {}}).encode(), "newer handtracker"),
    ],
)
def test_damage_is_named_and_never_covered_up_by_our_own_file(tmp_path, file, content, complaint):
    store(tmp_path, "palm_lite.onnx", b"mine")
    (tmp_path / file).unlink()
    if content is not None:
        (tmp_path / file).write_bytes(content)
    with pytest.raises(ModelError, match=complaint):
        read_model("palm_lite", tmp_path)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "palm_lite.onnx").open("wb") as file:
        file.truncate(catalogue.MAX_FILE_BYTES + 1)
    with pytest.raises(ModelError, match="over 256 MB"):
        read_model("palm_lite", tmp_path)


def test_a_wrong_folder_or_name_is_refused(tmp_path):
    with pytest.raises(ModelError, match="does not exist"):
        read_model("palm_lite", tmp_path / "typo")
    with pytest.raises(ModelError, match="holds no model"):
        read_model("palm_lite", tmp_path)
    with pytest.raises(ModelError, match="choose one of palm_lite"):
        read_model("sparse")
