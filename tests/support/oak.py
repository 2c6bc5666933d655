"""Simulated OAKs, and what they see, for tests."""

from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np

from handtracker.cameras.opening import open_camera
from handtracker.settings import CameraSettings
from handtracker.simulation.oak import SimulatedOak
from handtracker.simulation.scenes import open_scene

FPS = 30


def open_simulated(source="sim:crowd", device=None, skip=0, first_frame_at_s=None, **options):
    """With the lite models unless others are named: they are quicker."""
    settings = CameraSettings.from_options(**{"source": source, "lm_model": "lite", **options})
    return open_camera(settings, device=device, skip=skip, first_frame_at_s=first_frame_at_s)


def track(camera, count):
    return [camera.track(camera.read()) for _ in range(count)]


@cache
def filmed(name, start_s=0.0, speed=1.0):
    """Opens a scene from that time on, at that speed. Cameras share it, as it is slow to set up."""

    @cache
    def open_film(size_px, depth_size_px):
        scene = open_scene(name, size_px, depth_size_px)
        return SimpleNamespace(render=lambda time_s: scene.render(start_s + speed * time_s))

    return open_film


def showing(pictures, **options):
    """A simulated OAK that sees these pictures in turn, stretched to its size, with no depth."""

    def open_pictures(size_px, depth_size_px):
        depth_mm = np.zeros(depth_size_px[::-1], np.uint16)

        def render(time_s):
            picture = pictures[min(round(time_s * FPS), len(pictures) - 1)]
            return SimpleNamespace(image=cv2.resize(picture, size_px), depth_mm=depth_mm)

        return SimpleNamespace(render=render)

    return SimulatedOak(open_pictures, **options)


def mean_gap_px(frames, references):
    """From each hand to the nearest hand in the reference's frame."""
    gaps = [
        min(np.linalg.norm(hand.landmarks - other.landmarks, axis=1).mean() for other in ref.hands)
        for frame, ref in zip(frames, references, strict=True)
        for hand in frame.hands
        if ref.hands
    ]
    assert len(gaps) >= len(frames) / 2
    return np.mean(gaps)
