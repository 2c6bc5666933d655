"""The stages of training. Each starts from the files in the work folder, and writes its own."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scripts.training import validation
from scripts.training.distilling import FAST_PX, Lessons, distil
from scripts.training.examples import Examples, Hands
from scripts.training.labelling import discover, label
from scripts.training.landmark_batches import (
    NEGATIVES,
    batches,
    cross_entropy,
    landmark_losses,
    presence_targets,
)
from scripts.training.network import Network
from scripts.training.palm_batches import PalmBatches
from scripts.training.proposals import HardNegatives
from scripts.training.teacher import FEATURES, Teacher

RATES = {"palm_full": 6e-4, "landmark_full": 5e-4, "landmark_lite": 8e-4}
TEACHER_RATE, HEAD_RATE = 4e-5, 1e-3
PULL_TO_ORIGINAL = 0.15  # weight decay, which acts on the changes to Google's weights
FEATURE_WEIGHT = 1.0
MINE_EVERY_STEPS, MINING_ROUNDS = 250, 20
WARM_UP_STEPS = 50


class Stages:
    def __init__(self, work: Path, seed: int) -> None:
        torch.manual_seed(seed)
        self._work, self._device = work, "cuda" if torch.cuda.is_available() else "cpu"
        self._pack = dict(np.load(work / "pack.npz"))
        self.examples = Examples(self._pack, self._device)
        if (path := work / "hands.pt").exists():
            self.examples.set_hands(Hands(**torch.load(path, self._device)))

    def run(self, stage: str, amount: int, seed: int) -> None:
        """Run the method of that name. Its seed is its own, so that a run can be taken up again."""
        torch.manual_seed(seed)
        getattr(self, stage)(amount)
        torch.save(asdict(self.examples.hands), self._work / "hands.pt")

    def label(self, discovery_rounds: int) -> None:
        """Find unlabelled hands, then give landmarks by Google's model, or else by ours."""
        examples = self.examples
        tuned, known = self.tuned("landmark_full"), len(examples.hands.picture)
        if discovery_rounds:
            discover(examples, self.tuned("palm_full"), tuned, self.judge(), discovery_rounds)
        hands, trained = examples.hands, self._tuning("landmark_full").exists()
        new = torch.ones_like(hands.labelled)
        if hands.labelled.any():
            new[:known] = False
        label(examples, self.original("landmark_full"), new)
        hands.plain |= new & hands.labelled & ~hands.gloved
        if trained:
            label(examples, tuned, ~hands.labelled)

    def teacher(self, steps: int) -> None:
        """Tune the teacher afresh, on the labels and on what now misleads the students."""
        teacher = Teacher(self._work / "dinov2", self._device)
        original, student = self.original("landmark_full"), self.tuned("landmark_full")
        negatives = HardNegatives(self.examples, self.tuned("palm_full"), student, student)
        negatives.mine_for_teacher(6 * MINING_ROUNDS, original)
        supply = batches(self.examples, original, negatives)

        def losses(_: int) -> list[Tensor]:
            batch = next(supply)
            return [cross_entropy(teacher(batch.pictures).logits, batch.presence).mean()]

        _optimise({teacher.body: TEACHER_RATE, teacher.head: HEAD_RATE}, losses, steps)
        teacher.save(self._work / "teacher.pt")

    def landmarks(self, steps: int) -> None:
        """Train both landmark models on the same batches."""
        names = ("landmark_full", "landmark_lite")
        teacher, students = self.judge(), [self.tuned(name) for name in names]
        negatives = HardNegatives(self.examples, self.tuned("palm_full"), *reversed(students))
        negatives.mine(2 * MINING_ROUNDS, teacher)
        supply = batches(self.examples, self.original("landmark_full"), negatives)
        # Through these, which are not shipped, a student also learns what the teacher sees.
        probes = [_probe(student.features[0].shape[1], self._device) for student in students]

        def losses(step: int) -> list[Tensor]:
            if step % MINE_EVERY_STEPS == 0:
                negatives.mine(MINING_ROUNDS, teacher)
            batch = next(supply)
            with torch.no_grad():
                judgement = teacher(batch.pictures)
                presence = presence_targets(batch, judgement.logits)
                features = judgement.features - judgement.features.mean(0)
            terms, excesses = [], []
            for student, probe in zip(students, probes, strict=True):
                outputs = student(batch.pictures)
                likeness = functional.cosine_similarity(probe(student.features[0]), features)
                terms += landmark_losses(batch, outputs, presence)
                terms.append(FEATURE_WEIGHT * (1 - likeness.mean()))
                excesses.append(outputs[1][:, 0].detach().sigmoid() - presence)
            negatives.update(batch.pool_places, torch.maximum(*excesses)[NEGATIVES])
            return terms

        rates: dict[nn.Module, float] = dict.fromkeys(probes, HEAD_RATE)
        rates |= {student: RATES[name] for name, student in zip(names, students, strict=True)}
        _optimise(rates, losses, steps)
        for name, student in zip(names, students, strict=True):
            student.save(self._tuning(name))

    def palms(self, steps: int) -> None:
        student = self.tuned("palm_full")
        supply = PalmBatches(self.examples, self.original("palm_full"), self.judge())
        _optimise({student: RATES["palm_full"]}, lambda _: supply.losses(student), steps)
        student.save(self._tuning("palm_full"))

    def fast_landmarks(self, steps: int) -> None:
        """Distil the tuned full model into a copy of itself that takes a smaller picture."""
        lessons = Lessons(self.examples, self.tuned("palm_full"), self.tuned("landmark_full"))
        student = self.tuned("landmark_full")
        distil(student, lessons.sized(FAST_PX), steps)
        student.save(self._tuning("landmark_fast"))

    def validate(self, _: int) -> None:
        palm, landmark = self.tuned("palm_full"), self.tuned("landmark_full")
        validation.report(self.examples, palm, landmark, self.judge())

    def original(self, name: str) -> Network:
        return Network(name, self._pack, self._device)

    def tuned(self, name: str) -> Network:
        network = self.original(name)
        if self._tuning(name).exists():
            network.load(self._tuning(name))
        return network

    def judge(self) -> Teacher:
        teacher = Teacher(self._work / "dinov2", self._device)
        teacher.load(self._work / "teacher.pt")
        return teacher

    def _tuning(self, name: str) -> Path:
        return self._work / f"{name}.tuning.npz"


def _probe(width: int, device: str) -> nn.Module:
    layers = nn.LayerNorm(width), nn.Linear(width, 1024), nn.GELU(), nn.Linear(1024, FEATURES)
    return nn.Sequential(*layers).to(device)


def _optimise(
    rates: dict[nn.Module, float], losses_at: Callable[[int], Iterable[Tensor]], steps: int
) -> None:
    """Minimise the sum of the losses with AdamW, on a cosine schedule."""
    cuda = torch.cuda.is_available()
    groups = [{"params": [p for p in module.parameters() if p.requires_grad]} for module in rates]
    optimiser = torch.optim.AdamW(groups, weight_decay=PULL_TO_ORIGINAL, fused=cuda)
    scaler = torch.amp.GradScaler(init_scale=256, enabled=cuda)
    started_s, recent = time.monotonic(), []
    for step in range(1, steps + 1):
        pace = min(step / WARM_UP_STEPS, 1) * (1 + math.cos(math.pi * step / steps)) / 2
        losses = torch.stack(list(losses_at(step)))
        optimiser.zero_grad()
        scaler.scale(losses.sum()).backward()
        scaler.unscale_(optimiser)
        for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
            group["lr"] = rate * pace
            nn.utils.clip_grad_norm_(group["params"], 1.0)
        scaler.step(optimiser)
        scaler.update()
        recent.append(losses.detach())
        if step % math.ceil(steps / 8) == 0:
            means = (f"{mean:.3f}" for mean in torch.stack(recent).mean(0).tolist())
            print(f"  step {step}, {time.monotonic() - started_s:.0f} s:", *means, flush=True)
            recent.clear()
