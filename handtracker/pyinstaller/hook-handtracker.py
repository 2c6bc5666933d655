"""Tells PyInstaller what it cannot find by following imports."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from handtracker.inference.catalogue import BLOBS_DIR, MODELS_DIR

# These would bring Qt and the model converters into every program.
LEFT_OUT = ("handtracker.cli", "handtracker.__main__", "handtracker.pyinstaller")

# Modules are loaded on first use, and child processes and drivers are loaded by name.
hiddenimports = collect_submodules("handtracker", lambda name: not name.startswith(LEFT_OUT))
datas = [
    *collect_data_files("handtracker", includes=["**/*.png", "**/*.po"]),
    (str(MODELS_DIR), "handtracker/models"),
    (str(BLOBS_DIR), "handtracker/blobs"),
    *copy_metadata("oak-handtracker"),
    *copy_metadata("depthai"),
]
# The program for edge mode is put together from source files, and sent to the camera.
module_collection_mode = {
    "handtracker.cameras.oak.device": "py",
    "handtracker.tracking.portable": "py",
}
