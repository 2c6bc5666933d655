"""Train the palm and landmark models, from Google's weights to models/*.tuning.npz.

pip install -e ".[models]" torch transformers
python -m scripts.training.train DATA ROBOTS

DATA holds pictures of at most 320 px, and a labels.json that maps each path to its `boxes`
([x0, y0, x1, y1, "glove" or "bare"]) and to whether those are `complete`. ROBOTS holds clips of
robot arms, in one folder for each laboratory. Afterwards, run build_models.py and build_blobs.py.
"""

import argparse
import shutil
import time
from pathlib import Path

SEED = 0
# Methods of `Stages`, each with its number of steps, or of rounds for "label". The second half
# repeats the first, with the labels and the false hands that only a tuned model can find.
SCHEDULE = (
    ("label", 0),
    ("teacher", 300),
    ("label", 24),
    ("landmarks", 1500),
    ("label", 0),
    ("palms", 800),
    ("validate", 0),
    ("teacher", 900),
    ("label", 32),
    ("landmarks", 2900),
    ("palms", 3300),
    ("validate", 0),
    ("fast_landmarks", 16000),
)
MODELS = Path(__file__).resolve().parents[2] / "models"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("robots", type=Path)
    parser.add_argument(
        "--work",
        type=Path,
        default=Path("build/training"),
        help="where each stage leaves its result; a later run goes on from there, on any machine",
    )
    parser.add_argument("--stages", type=int, default=len(SCHEDULE), help="stop after this many")
    args = parser.parse_args()
    prepare(args.data, args.robots, args.work)
    train(args.work, args.stages)
    if args.stages >= len(SCHEDULE):
        for tuning in args.work.glob("*.tuning.npz"):
            shutil.copy(tuning, MODELS)


def prepare(data: Path, robots: Path, work: Path) -> None:
    """Gather the inputs in the work folder. Only this needs handtracker and the network."""
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "pack.npz").exists():
        from scripts.training.packing import write_pack

        write_pack(data, robots, work / "pack.npz")
    if not (work / "dinov2").exists():
        from scripts.training.teacher import download

        download(work / "dinov2")


def train(work: Path, last_stage: int) -> None:
    from scripts.training.stages import Stages

    progress = work / "stages_done"
    done = int(progress.read_text()) if progress.exists() else 0
    stages = Stages(work, SEED)
    for number, (stage, amount) in enumerate(SCHEDULE[done:last_stage], done + 1):
        started_s = time.monotonic()
        stages.run(stage, amount, SEED + number)
        progress.write_text(str(number))
        print(f"Stage {number}, {stage}, took {time.monotonic() - started_s:.0f} s", flush=True)


if __name__ == "__main__":
    main()
