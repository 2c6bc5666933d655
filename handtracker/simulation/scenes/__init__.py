"""Rendered scenes with colour, stereo-like depth and true joints, and the parts to build more."""

from handtracker.simulation.scenes.bench import BENCH_MM
from handtracker.simulation.scenes.bodies import GESTURES, Body, HandPose, ball, rod
from handtracker.simulation.scenes.scene import Rendering, Scene, open_scene
from handtracker.simulation.scenes.scripts import SCENES
from handtracker.simulation.scenes.stereo import NOISES, Stereo

__all__ = [
    "BENCH_MM",
    "GESTURES",
    "NOISES",
    "SCENES",
    "Body",
    "HandPose",
    "Rendering",
    "Scene",
    "Stereo",
    "ball",
    "open_scene",
    "rod",
]
