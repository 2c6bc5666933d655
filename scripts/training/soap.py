"""The SOAP optimiser (Vyas and others, 2024): Adam, along the principal axes of the gradients.

Google's networks have no batch norm left, so a layer's inputs are strongly correlated, and plain
Adam needs far more steps.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

MOMENTUM, MEMORY = 0.9, 0.99


class Soap:
    """Changes all its tensors in place, so that a step can be recorded as a CUDA graph."""

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        self._matrices = [_Matrix(parameter) for parameter in parameters]

    @torch.no_grad()
    def step(self, rate: Tensor) -> None:
        """Take a step down the gradients, and clear them. The first steps need a low rate."""
        for matrix in self._matrices:
            matrix.step(rate)

    def renew_axes(self) -> None:
        for matrix in self._matrices:
            matrix.renew_axes()


class _Matrix:
    """One parameter, with its last axis as the columns."""

    def __init__(self, parameter: nn.Parameter) -> None:
        self._parameter = parameter
        self._values = values = parameter.detach().view(-1, parameter.shape[-1])
        self._axes = [torch.eye(side, device=values.device) for side in values.shape]
        self._covariances = [torch.zeros_like(axes) for axes in self._axes]
        self._mean, self._square = torch.zeros_like(values), torch.zeros_like(values)

    def step(self, rate: Tensor) -> None:
        assert self._parameter.grad is not None
        gradient = self._parameter.grad.reshape_as(self._values).nan_to_num(0, 0, 0)
        self._parameter.grad = None
        for covariance, side in zip(self._covariances, (gradient, gradient.T), strict=True):
            covariance.addmm_(side, side.T, beta=MEMORY, alpha=1 - MEMORY)
        gradient = self._to_axes(gradient)
        self._mean.lerp_(gradient, 1 - MOMENTUM)
        self._square.lerp_(gradient.square(), 1 - MEMORY)
        direction = (self._mean / (self._square.sqrt() + 1e-9)).clamp(-1, 1)
        self._values -= rate * self._from_axes(direction)

    def renew_axes(self) -> None:
        if len(self._values) == 1:  # a bias gains too little for the time
            return
        mean, old = self._from_axes(self._mean), [axes.clone() for axes in self._axes]
        for axes, covariance in zip(self._axes, self._covariances, strict=True):
            axes.copy_(_principal_axes(covariance))
        rows, columns = ((a.T @ b).square() for a, b in zip(old, self._axes, strict=True))
        self._mean.copy_(self._to_axes(mean))
        self._square.copy_(rows.T @ self._square @ columns)

    def _to_axes(self, matrix: Tensor) -> Tensor:
        return self._axes[0].T @ matrix @ self._axes[1]

    def _from_axes(self, matrix: Tensor) -> Tensor:
        return self._axes[0] @ matrix @ self._axes[1].T


def _principal_axes(covariance: Tensor) -> Tensor:
    # The floor keeps the solver stable where a filter never gets a gradient.
    floor = 1e-6 * torch.eye(len(covariance), device=covariance.device)
    axes: Tensor = torch.linalg.eigh(covariance / (covariance.trace() + 1e-30) + floor)[1]
    return axes
