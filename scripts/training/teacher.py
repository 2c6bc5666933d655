"""The teacher: DINOv2 with its last blocks tuned to say whether a crop shows a hand.

It is far too slow for a camera, but it has seen much more of the world than our pictures show. It
judges the crops that have no label, and those whose label the crop itself does not bear out.
"""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

MODEL = "facebook/dinov2-small"
INPUT_PX = 140
TUNED_BLOCKS = 4
FEATURES = 2 * 384
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Judgement(NamedTuple):
    logits: Tensor
    features: Tensor


def presence_off_label(logits: Tensor, complete: Tensor) -> Tensor:
    """Return the presence to teach for crops away from every labelled hand.

    Hands are rarer there than in the teacher's own batches, and rarer still where the picture's
    labels are `complete`.
    """
    return (1.5 * logits - 1).sigmoid() * (1 - 0.7 * complete)


def download(folder: Path) -> None:
    Dinov2Model.from_pretrained(MODEL).half().save_pretrained(folder)


class Teacher(nn.Module):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__()
        self.body = Dinov2Model.from_pretrained(folder).float().requires_grad_(False)
        self.body.encoder.layer[-TUNED_BLOCKS:].requires_grad_(True)
        self.head = nn.Linear(FEATURES, 1)
        nn.init.zeros_(self.head.weight)
        self._mean = torch.tensor(_MEAN, device=device).view(3, 1, 1)
        self._deviation = torch.tensor(_DEVIATION, device=device).view(3, 1, 1)
        self.to(device)

    def forward(self, pictures: Tensor) -> Judgement:
        small = functional.interpolate(pictures, INPUT_PX, mode="bilinear")
        with torch.autocast("cuda", torch.bfloat16, enabled=pictures.is_cuda):
            tokens = self.body((small - self._mean) / self._deviation).last_hidden_state.float()
        features = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        return Judgement(self.head(features)[:, 0], features)

    def save(self, path: Path) -> None:
        tuned = {name: p.detach().half() for name, p in self.named_parameters() if p.requires_grad}
        torch.save(tuned, path)

    def load(self, path: Path) -> None:
        result = self.load_state_dict(torch.load(path, self._mean.device), strict=False)
        assert not result.unexpected_keys, "The teacher was saved by another transformers version."
