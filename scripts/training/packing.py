"""Puts all that training needs into one file: pictures, boxes, and Google's networks."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from handtracker.conversion.model_specs import MODEL_SPECS
from handtracker.conversion.originals import read_originals
from handtracker.conversion.tflite_graph import Operator, TfliteGraph, prune
from handtracker.simulation.scenes import GESTURES, HandPose, Scene
from handtracker.simulation.scenes.bench import BENCH
from handtracker.simulation.scenes.press import PRESS
from scripts.training.splits import ROBOTS, shoot_of, split_of

SIDE_PX = 320
RENDERED = 500
FRAMES_PER_CLIP = 6
MODELS = ("palm_full", "landmark_full", "landmark_lite")

Labelled = tuple[str, dict[str, Any], bytes]  # a picture's path, its labels and its file


def write_pack(data: Path, robots: Path, pack: Path) -> None:
    """Write the training and validation pictures, and Google's networks, to one file."""
    pictures = [*_photos(data), *_robot_frames(robots), *_rendered()]
    entries = [
        {**entry, "shoot": shoot_of(path), "split": split_of(path)} for path, entry, _ in pictures
    ]
    files = [file for _, _, file in pictures]
    arrays: dict[str, Any] = {
        "pictures": np.frombuffer(b"".join(files), np.uint8),
        "ends": np.cumsum([len(file) for file in files]),
    }
    originals = read_originals()
    for name in MODELS:
        prune(graph := TfliteGraph(originals[MODEL_SPECS[name].original]))
        outputs = [tensor for _, tensor in sorted(graph.outputs.items())]
        operators = graph.operators_for(outputs)
        computed = {graph.input, *(op.output for op in operators)}
        for tensor in {tensor for op in operators for tensor in op.inputs} - computed:
            values = graph.constant(tensor)
            arrays[f"{name}/{tensor}"] = values.astype("f2") if values.dtype.kind == "f" else values
        steps = [_step(graph, op) for op in operators]
        arrays[name] = json.dumps({"input": graph.input, "outputs": outputs, "steps": steps})
    np.savez_compressed(pack, entries=json.dumps(entries), **arrays)


def _step(graph: TfliteGraph, op: Operator) -> dict[str, Any]:
    def option(name: str) -> int:
        return getattr(op.options, name, lambda: 0)()

    return {
        "kind": op.kind,
        "inputs": op.inputs,
        "output": op.output,
        "shape": graph.shape(op.output),
        "stride": option("StrideH"),
        "activation": option("FusedActivationFunction"),
    }


def _photos(data: Path) -> Iterator[Labelled]:
    for path, entry in json.loads((data / "labels.json").read_text()).items():
        if split_of(path) in ("training", "validation"):
            yield path, entry, (data / path).read_bytes()


def _robot_frames(robots: Path) -> Iterator[Labelled]:
    """Take evenly spaced frames of each clip. The teacher later excuses the operators' hands."""
    for clip in sorted(robots.rglob("*.mp4")):
        path = f"{ROBOTS}/{clip.relative_to(robots).as_posix()}"
        video = cv2.VideoCapture(str(clip))
        last = int(video.get(cv2.CAP_PROP_FRAME_COUNT)) - 1
        wanted = np.linspace(0.1 * last, 0.9 * last, FRAMES_PER_CLIP).astype(int)
        for number in range(wanted[-1] + 1):
            video.grab()
            if number in wanted:
                yield path, {"boxes": [], "complete": True}, _webp(video.retrieve()[1])


def _webp(picture: Any) -> bytes:
    return cv2.imencode(".webp", picture, [cv2.IMWRITE_WEBP_QUALITY, 75])[1].tobytes()


def _rendered() -> Iterator[Labelled]:
    """Render our benches, every third one empty. Real pictures have next to none from above."""
    rng = np.random.default_rng(0)
    scenes = [Scene(size_px=(640, 360), depth_size_px=(64, 36), stage=s) for s in (BENCH, PRESS)]
    for number in range(RENDERED):
        pose = HandPose(
            (rng.uniform(-150, 150), rng.uniform(-60, 60), rng.uniform(400, 900)),
            heading_deg=rng.uniform(0, 360),
            roll_deg=rng.choice([0, 180]) + rng.normal(0, 20),
            pitch_deg=rng.normal(0, 15),
            curls=list(GESTURES.values())[rng.integers(len(GESTURES))],
            gloved=number % 3 == 1,
        )
        pose = replace(pose, side="left") if rng.random() < 0.5 else pose
        scene = scenes[number % 2]
        seen = scene.render(number, [pose.body()] if number % 3 else [])
        points_px = [scene.intrinsics.to_picture(joints) for joints in seen.joints_mm]
        middle = points_px[0].mean(axis=0) if points_px else rng.uniform(0, (640, 360))
        left, top = np.clip(middle - SIDE_PX / 2, 0, (640 - SIDE_PX, 360 - SIDE_PX)).astype(int)
        kind = "glove" if pose.gloved else "bare"
        corners = [
            [*(p - (left, top)).min(0) - 6, *(p - (left, top)).max(0) + 6] for p in points_px
        ]
        entry = {"complete": True, "boxes": [[*c, kind] for c in corners]}
        picture = seen.image[top : top + SIDE_PX, left : left + SIDE_PX]
        yield f"rendered/{number}", entry, _webp(picture)
