"""The truncated discrete Fourier transform and its inverse, as real matrix products.

    X(k) = sum_j h(j) exp(-2 pi i j k / n) / n          h(j) = Re sum_k c(k) X(k) exp(2 pi i j k / n)

Along the outermost axis, which is the grid's last, k = 0 .. modes - 1, and c is 2 but for the zero and Nyquist modes.
Along any other, k = -modes .. modes - 1. Of these, only the wavenumbers that the grid holds are kept. This is `rfftn`,
truncation and `irfftn`, with the imaginary parts of the zero and Nyquist modes ignored on every device.

A spectrum is (groups * wavenumbers, 2 * batch, channels): for each wavenumber, the real parts above the imaginary ones.
Each axis's product leaves its result in the order that the next one needs, so nothing is ever transposed.
"""

import math

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from data_gen.grid import Shape
from harness.models.constants import constant
from harness.models.pointwise import Features

Spectrum = Float[Tensor, "wavenumbers rows _"]


def wavenumbers(period: int, modes: int, outermost: bool) -> range:
    if outermost:
        return range(min(modes, period // 2 + 1))
    return range(-min(modes, period // 2), min(modes, (period + 1) // 2))


def _waves(nodes: int, period: int, modes: int, outermost: bool) -> np.ndarray:
    """exp(-2 pi i j k / period) as a real matrix from (part, j) to (k, part). Outermost values have no second part."""
    angle = 2 * np.pi / period * np.outer(wavenumbers(period, modes, outermost), np.arange(nodes))
    blocks = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return blocks[:, : 1 if outermost else 2].transpose(2, 0, 1, 3).reshape(2 * len(angle), -1)


def _analysis(nodes: int, period: int, modes: int, outermost: bool) -> np.ndarray:
    return _waves(nodes, period, modes, outermost) / period


def _synthesis(nodes: int, period: int, modes: int, outermost: bool) -> np.ndarray:
    mirrored = [outermost and 0 < 2 * k < period for k in wavenumbers(period, modes, outermost)]
    return _waves(nodes, period, modes, outermost).T * np.repeat(np.add(mirrored, 1), 2)


def transform(features: Features, periods: Shape, modes: int) -> Spectrum:
    """The kept modes of `features`, continued by zeros to `periods` nodes."""
    values, count = features, len(features)
    for axis, period in enumerate(periods):
        matrix = constant(features, _analysis, features.shape[1 + axis], period, modes, axis == 0)
        values = torch.bmm(matrix.expand(count, -1, -1), values.reshape(count, matrix.shape[1], -1))
        count *= len(matrix) // 2
    return values.view(count, -1, features.shape[-1])


def add_inverse(features: Features, spectrum: Spectrum, periods: Shape, modes: int) -> Features:
    """`features` plus the inverse transform of `spectrum` on their nodes."""
    nodes = features.shape[1:-2]
    matrices = [constant(spectrum, _synthesis, nodes[a], period, modes, a == 0) for a, period in enumerate(periods)]
    values = spectrum
    for axis in reversed(range(len(periods))):
        count = len(features) * math.prod(matrix.shape[1] // 2 for matrix in matrices[:axis])
        factors = matrices[axis].expand(count, -1, -1), values.view(count, matrices[axis].shape[1], -1)
        values = torch.bmm(*factors) if axis else torch.baddbmm(features.view(count, nodes[0], -1), *factors)
    return values.view(features.shape)
