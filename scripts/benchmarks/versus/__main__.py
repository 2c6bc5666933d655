"""Measures our CPU tracker against MediaPipe Hands: python scripts/benchmarks/versus DATA

DATA holds folders of photos and clips, each with a labels.json, and the scorer reads those labels.
MediaPipe is installed into an environment of its own, under .cache/.
"""

import argparse
import importlib.util
import json
import random
import statistics
import subprocess
import sys
import venv
from collections import Counter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from agreement import Run, entries_in_time, frames_with_hand, landmark_errors
from contender import FAR_SIZE_PX, Job

HERE = Path(__file__).resolve().parent
PEER = "mediapipe==0.10.21"
FAR_CLIP = "pose_1"
FOUND_WITHIN_FRAMES = 15
STILL_FRAMES = 30
FAR_HANDS_PX = (24, 32, 48, 64, 96, 160)
FAR_PHOTOS = 20
EXACT = {"shortcuts": False, "lm_model": "full"}


class Bench:
    def __init__(self, data: Path, scorer: ModuleType, peer_python: Path, lm_model: str) -> None:
        self._scorer, self._lm_model = scorer, lm_model
        self._pythons = {"ours": Path(sys.executable), "mediapipe": peer_python}
        self._labels: dict[Path, dict[str, Any]] = scorer.load_labels(data)

    def clips(self) -> None:
        row("Clip", "Wall ms", "CPU ms", "p99 ms", "Frames with a hand", "Shortcut error")
        speedups, entries = [], []
        for path in self._files("clips"):
            job = {"kind": "clip", "path": str(path)}
            [ours], [peer] = (self._run(tracker, [job]) for tracker in self._pythons)
            [exact] = self._run("ours", [{**job, "options": EXACT}])
            costs = np.array([_costs_ms(ours), _costs_ms(peer)])
            row(
                path.name,
                *(f"{a:.1f} / {b:.1f} ({b / a:.1f}x)" for a, b in costs.T),
                f"{frames_with_hand(ours)} / {frames_with_hand(peer)}",
                f"{100 * np.mean(landmark_errors(ours, exact)):.1f}%",
            )
            entries += entries_in_time(ours, peer)
            speedups.append(costs[1] / costs[0])
            if path.stem == FAR_CLIP:
                options = {"body_focus": "group", "raised_hands_only": False}
                [focused] = self._run("ours", [{**job, "options": options}])
                row(f"{path.name}, -bpf group -ah", f"{_costs_ms(focused)[0]:.1f}", "", "",
                    f"{frames_with_hand(focused)} of {len(focused)}", "")  # fmt: skip
        wall, cpu, _ = (statistics.geometric_mean(column) for column in np.transpose(speedups))
        print(f"Geometric mean over {len(speedups)} clips: wall {wall:.2f}x, CPU {cpu:.2f}x")
        print("Worst: wall {:.2f}x, CPU {:.2f}x".format(*np.min(speedups, axis=0)))
        print(f"Entering hands reported no later than by MediaPipe: {sum(entries)}/{len(entries)}")

    def photos(self) -> None:
        row("Photos", "Bare", "Gloved", "Gestures", "Extra", "Hands where none are", "ms a photo")
        photos, empty = self._files("photos"), self._files("no_hands")
        for tracker in self._pythons:
            runs = self._run(tracker, [self._job(path) for path in photos])
            false = sum(map(frames_with_hand, self._run(tracker, [self._job(p) for p in empty])))
            cost_ms = np.mean([run[0]["wall_ms"] for run in runs])
            row(tracker, *self._score(photos, runs, 0), false, f"{cost_ms:.0f}")

    def stills(self) -> None:
        row("Photos as noisy clips", "Bare", "Gloved", "Gestures", "Extra")
        photos, empty = self._files("photos"), self._files("no_hands")
        runs = self._run("ours", [_still(path, STILL_FRAMES) for path in photos])
        for frame in (FOUND_WITHIN_FRAMES, STILL_FRAMES):
            row(f"frame {frame}", *self._score(photos, runs, frame))
        empty = [path for path in empty if path.suffix in self._scorer.PHOTOS]
        frames = [f for run in self._run("ours", [_still(p, 300) for p in empty]) for f in run[1:]]
        cost_ms, false = _costs_ms(frames)[0], frames_with_hand(frames)
        print(f"Empty still scenes: {cost_ms:.2f} ms a frame, a hand in {false}/{len(frames)}")

    def far(self) -> None:
        row(f"Hand in {FAR_SIZE_PX[0]}x{FAR_SIZE_PX[1]}", *self._pythons)
        chance = random.Random(0)
        boxes = {
            path: hands[0]["box"]
            for path in self._files("photos")
            if len(hands := self._labels[path]["hands"]) == 1
            and "box" in hands[0]
            and not hands[0].get("gloved")
        }
        chosen = chance.sample(sorted(boxes), FAR_PHOTOS)
        for hand_px in FAR_HANDS_PX:
            placed = [_place(path, boxes[path], hand_px, chance) for path in chosen]
            found = Counter[str]()
            for tracker in self._pythons:
                runs = self._run(tracker, [job for job, _ in placed])
                for (_, label), run in zip(placed, runs, strict=True):
                    found[tracker] += self._found(label, run[-1]["hands"])
            row(f"{hand_px} px", *(f"{found[tracker]}/{FAR_PHOTOS}" for tracker in self._pythons))

    def _score(self, photos: list[Path], runs: list[Run], frame: int) -> list[str]:
        total = Counter[str]()
        for path, run in zip(photos, runs, strict=True):
            record = json.dumps({"source": str(path), **run[frame]})
            [tally] = self._scorer.score(self._labels, [record]).values()
            gloved = any(hand.get("gloved") for hand in self._labels[path]["hands"])
            kind = "gloved" if gloved else "bare"
            total.update(tally, **{kind: tally["hands"], f"{kind} found": tally["found"]})
        found = [f"{total[f'{kind} found']}/{total[kind]}" for kind in ("bare", "gloved")]
        return [*found, f"{total['named']}/{total['gestures']}", str(total["extra"])]

    def _found(self, label: dict[str, Any], hands: list[dict[str, Any]]) -> bool:
        return any(self._scorer.mismatch(label, hand["landmarks"]) < np.inf for hand in hands)

    def _files(self, kind: str) -> list[Path]:
        return [p for p, entry in self._labels.items() if self._scorer.kind(p, entry) == kind]

    def _job(self, path: Path) -> Job:
        return {
            "kind": "photo" if path.suffix in self._scorer.PHOTOS else "clip",
            "path": str(path),
        }

    def _run(self, tracker: str, jobs: list[Job]) -> list[Run]:
        ours = {"lm_model": self._lm_model}
        jobs = [{**job, "options": ours | job.get("options", {})} for job in jobs]
        command = [str(self._pythons[tracker]), str(HERE / "contender.py"), tracker]
        done = subprocess.run(command, input=json.dumps(jobs), capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _costs_ms(run: Run) -> tuple[float, ...]:
    """Mean wall, mean CPU and 99th-percentile wall time."""
    wall_ms, cpu_ms = ([frame[key] for frame in run] for key in ("wall_ms", "cpu_ms"))
    return statistics.mean(wall_ms), statistics.mean(cpu_ms), float(np.percentile(wall_ms, 99))


def _still(path: Path, frames: int) -> Job:
    return {"kind": "still", "path": str(path), "frames": frames}


def _place(path: Path, box: list[float], hand_px: int, chance: random.Random) -> tuple[Job, Job]:
    """A job that shows a photo's hand at this size, somewhere; and its label in the last frame."""
    corners = np.reshape(box, (2, 2))
    scale = hand_px / np.ptp(corners, axis=0).max()
    centre = np.array([chance.uniform(0.2, 0.8) * side for side in FAR_SIZE_PX])
    at = (centre - scale * corners.mean(axis=0)).round()
    job = {"kind": "far", "path": str(path), "scale": scale, "at": at.tolist()}
    return {**job, "frames": FOUND_WITHIN_FRAMES}, {"box": (at + scale * corners).ravel()}


def _peer_python() -> Path:
    home = HERE.parents[2] / ".cache" / "mediapipe"
    python = home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(home, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", PEER], check=True)
    return python


def _load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("scorer", path)
    if not (path.is_file() and spec and spec.loader):
        sys.exit(f"There is no scorer at {path}: name it with --scorer.")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def main() -> None:
    parts = ("clips", "photos", "stills", "far")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--scorer", type=Path, help="default: DATA/../tools/score.py")
    parser.add_argument("--peer-python", type=Path, help="a Python that has MediaPipe already")
    parser.add_argument("--lm_model", default="full", help="our landmark model")
    args = parser.parse_args()
    scorer = _load(args.scorer or args.data.resolve().parent / "tools" / "score.py")
    bench = Bench(args.data, scorer, args.peer_python or _peer_python(), args.lm_model)
    print("Pairs are ours / MediaPipe's.")
    for part in args.only or parts:
        print()
        getattr(bench, part)()


main()
