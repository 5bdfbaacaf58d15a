"""The linear part of a Fourier layer, F^-1 R F h + h W + b, as real matrix products.

    X(k) = sum_j h(j) exp(-2 pi i j k / n) / n          h(j) = Re sum_k c(k) X(k) exp(2 pi i j k / n)

Along the outermost axis, which is the grid's last, k = 0 .. modes - 1, and c is 2 but for the zero and Nyquist modes.
Along any other, k = -modes .. modes - 1. Of these, only the wavenumbers that the grid holds are kept. This is `rfftn`,
truncation and `irfftn`, with the imaginary parts of the zero and Nyquist modes ignored on every device.

A spectrum is (groups * wavenumbers, 2 * batch, channels): for each wavenumber, the real parts above the imaginary ones.
Each axis's product leaves its result in the order that the next one needs, so nothing is ever transposed.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from data_gen.grid import Shape
from harness.models.constants import constant
from harness.models.pointwise import Features, Pointwise, resized

Spectrum = Float[Tensor, "wavenumbers rows _"]


class Weights(NamedTuple):
    """R, W and b on one grid. A linear map on either side of the layer can be folded into them."""

    real: Tensor  # (groups, wavenumbers, inputs, outputs)
    imaginary: Tensor
    skip: Tensor  # (groups, inputs, outputs)
    bias: Tensor  # (groups, 1, outputs)

    def preceded_by(self, matrix: Float[Tensor, "groups _ inputs"]) -> "Weights":
        return Weights(matrix[:, None] @ self.real, matrix[:, None] @ self.imaginary, matrix @ self.skip, self.bias)

    def followed_by(self, layer: Pointwise) -> "Weights":
        real, imaginary = ((part.flatten(1, 2) @ layer.weight).unflatten(1, part.shape[1:3]) for part in self[:2])
        return Weights(real, imaginary, self.skip @ layer.weight, layer(self.bias))


def fourier_layer(features: Features, weights: Weights, modes: int, nodes: Shape) -> Features:
    """`features` cover one period. The result covers its first `nodes`."""
    periods, (groups, *_, channels) = tuple(features.shape[1:-2]), features.shape
    outermost, *inner = (constant(features, _analysis, n, modes, axis == 0) for axis, n in enumerate(periods))
    spectrum, skipped = _TransformAndSkip.apply(features, outermost, weights.skip, nodes)
    count = groups * len(outermost) // 2
    for matrix in inner:
        spectrum, count = _along(matrix, spectrum, count), count * len(matrix) // 2
    spectrum = _multiply(spectrum.view(count, -1, channels), weights, periods, modes)
    return _add_inverse(skipped, spectrum, periods, modes)


def wavenumbers(period: int, modes: int, outermost: bool) -> range:
    if outermost:
        return range(min(modes, period // 2 + 1))
    return range(-min(modes, period // 2), min(modes, (period + 1) // 2))


def _waves(nodes: int, period: int, modes: int, outermost: bool) -> np.ndarray:
    """exp(-2 pi i j k / period) as a real matrix from (part, j) to (k, part). Outermost values have no second part."""
    angle = 2 * np.pi / period * np.outer(wavenumbers(period, modes, outermost), np.arange(nodes))
    blocks = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return blocks[:, : 1 if outermost else 2].transpose(2, 0, 1, 3).reshape(2 * len(angle), -1)


def _analysis(period: int, modes: int, outermost: bool) -> np.ndarray:
    return _waves(period, period, modes, outermost) / period


def _synthesis(nodes: int, period: int, modes: int, outermost: bool) -> np.ndarray:
    mirrored = [outermost and 0 < 2 * k < period for k in wavenumbers(period, modes, outermost)]
    return _waves(nodes, period, modes, outermost).T * np.repeat(np.add(mirrored, 1), 2)


def _is_zero_mode(periods: Shape, modes: int) -> np.ndarray:
    grid = np.meshgrid(*(wavenumbers(n, modes, axis == 0) for axis, n in enumerate(periods)), indexing="ij")
    return ~np.any(grid, axis=0).reshape(-1, 1)


def _along(matrix: Tensor, values: Tensor, count: int) -> Tensor:
    """`matrix` applied along the axis of `values` that has `count` entries outside it."""
    return torch.bmm(matrix.expand(count, -1, -1), values.reshape(count, matrix.shape[1], -1))


def _add_along(target: Tensor, matrix: Tensor, values: Tensor) -> Tensor:
    """`target` plus `matrix` applied along the outermost axis of `values`, in the memory of `target`."""
    groups, reshape = len(target), torch.ops.aten._unsafe_view  # autograd would copy to undo a write to a tracked view
    factors = matrix.expand(groups, -1, -1), values.reshape(groups, matrix.shape[1], -1)
    return reshape(reshape(target, (groups, len(matrix), -1)).baddbmm_(*factors), target.shape)


def _times(features: Features, weight: Tensor) -> Features:
    product = torch.bmm(features.flatten(1, -2), weight)
    return torch.ops.aten._unsafe_view(product, (*features.shape[:-1], weight.shape[-1]))


def _multiply(spectrum: Spectrum, weights: Weights, periods: Shape, modes: int) -> Spectrum:
    """X Re(R) + (i X) Im(R). A constant is the zero mode, so b is added here, on far fewer values than the grid has."""
    turned = spectrum.view(len(spectrum), 2, -1).flip(1) * constant(spectrum, np.array, ((-1,), (1,)))
    bias = (constant(spectrum, _is_zero_mode, periods, modes) * weights.bias).flatten(0, 1)[:, None]
    product = torch.baddbmm(bias, spectrum, weights.real.flatten(0, 1))
    return product.baddbmm_(turned.view(spectrum.shape), weights.imaginary.flatten(0, 1))


def _add_inverse(features: Features, spectrum: Spectrum, periods: Shape, modes: int) -> Features:
    sizes = enumerate(zip(features.shape[1:-2], periods, strict=True))
    matrices = [constant(spectrum, _synthesis, nodes, period, modes, axis == 0) for axis, (nodes, period) in sizes]
    while len(matrices) > 1:
        innermost = matrices.pop()
        spectrum = _along(innermost, spectrum, len(features) * math.prod(outer.shape[1] // 2 for outer in matrices))
    return _add_along(features, matrices[0], spectrum)


class _TransformAndSkip(torch.autograd.Function):
    """The two products that read h. Together, the second adds its gradient to the first's, which saves two passes."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, matrix: Tensor, skip: Tensor, nodes: Shape) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(features, matrix, skip)
        return _along(matrix, features, len(features)), _times(resized(features, nodes), skip)

    @staticmethod
    def backward(ctx: Any, d_spectrum: Tensor, d_skipped: Tensor) -> tuple[Tensor | None, None, Tensor, None]:
        features, matrix, skip = ctx.saved_tensors
        d_skip = torch.bmm(resized(features, d_skipped.shape[1:-2]).flatten(1, -2).mT, d_skipped.flatten(1, -2))
        if not ctx.needs_input_grad[0]:
            return None, None, d_skip, None
        d_features = resized(_times(d_skipped, skip.mT), features.shape[1:-2])
        return _add_along(d_features, matrix.T, d_spectrum), None, d_skip, None
