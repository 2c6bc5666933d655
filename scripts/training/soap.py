"""The SOAP optimiser (Vyas and others, 2024): Adam, along the principal axes of the gradients.

Google's networks have no batch norm left, so a layer's inputs are strongly correlated, and plain
Adam needs far more steps.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

MOMENTUM, MEMORY = 0.9, 0.98
NEW_AXES_EVERY_STEPS = 25


class Soap:
    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        self._matrices = [_Matrix(parameter) for parameter in parameters]
        self._steps = 0

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Take a step down the gradients, and clear them."""
        new_axes = self._steps % NEW_AXES_EVERY_STEPS == 0
        self._steps += 1
        unbiased = (1 - MEMORY**self._steps) ** 0.5 / (1 - MOMENTUM**self._steps)
        for matrix in self._matrices:
            matrix.step(rate * unbiased, new_axes)


class _Matrix:
    """One parameter, with its last axis as the columns."""

    def __init__(self, parameter: nn.Parameter) -> None:
        self._parameter = parameter
        self._values = values = parameter.detach().view(-1, parameter.shape[-1])
        self._axes = [torch.eye(side, device=values.device) for side in values.shape]
        self._covariances = [torch.zeros_like(axes) for axes in self._axes]
        self._mean, self._square = torch.zeros_like(values), torch.zeros_like(values)

    def step(self, rate: float, new_axes: bool) -> None:
        assert self._parameter.grad is not None
        gradient, self._parameter.grad = self._parameter.grad.reshape_as(self._values), None
        for covariance, side in zip(self._covariances, (gradient, gradient.T), strict=True):
            covariance.addmm_(side, side.T, beta=MEMORY, alpha=1 - MEMORY)
        if new_axes:
            mean = self._from_axes(self._mean)
            self._axes = [_principal_axes(covariance) for covariance in self._covariances]
            self._mean = self._to_axes(mean)
        gradient = self._to_axes(gradient)
        self._mean.lerp_(gradient, 1 - MOMENTUM)
        self._square.lerp_(gradient.square(), 1 - MEMORY)
        self._values -= rate * self._from_axes(self._mean / (self._square.sqrt() + 1e-9))

    def _to_axes(self, matrix: Tensor) -> Tensor:
        return self._axes[0].T @ matrix @ self._axes[1]

    def _from_axes(self, matrix: Tensor) -> Tensor:
        return self._axes[0] @ matrix @ self._axes[1].T


def _principal_axes(covariance: Tensor) -> Tensor:
    # The floor keeps the solver stable where a filter never gets a gradient.
    floor = 1e-6 * torch.eye(len(covariance), device=covariance.device)
    axes: Tensor = torch.linalg.eigh(covariance / (covariance.trace() + 1e-30) + floor)[1]
    return axes
