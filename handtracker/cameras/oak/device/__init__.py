"""The program of the camera's Script node, as ordinary modules: `oak.script` joins them.

It runs on Python 3.9 without NumPy. Annotations are removed on the way, and the names imported
from depthai are built into the firmware.
"""
