"""The linear part of a Fourier layer, and its gradient.

    z = F^-1 R F h + h W + b,   R = Re(R) + i Im(R), a matrix for each wavenumber

The gradient in h is the same layer with every matrix replaced by its adjoint. Writing it out lets each sum accumulate
in the buffer of its first term, where autograd would make further passes over the features and the spectra.
"""

from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from harness.models.pointwise import Features, Pointwise, resized
from harness.models.transforms import Spectrum, Transforms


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


def fourier_layer(features: Features, weights: Weights, transforms: Transforms) -> Features:
    return _Layer.apply(features, *weights, transforms)


def complete_layer(features: Features, weights: Weights, transforms: Transforms) -> Features:
    """The same on one axis, for transforms that drop no mode. W acts alike on every mode, so there it joins R."""
    zeros = (0, 0, 0, 0, 0, len(transforms.analysis[0]) // 2 - weights.real.shape[1])
    real, imaginary = (
        functional.pad(weights.real, zeros) + weights.skip[:, None],
        functional.pad(weights.imaginary, zeros),
    )
    return _Layer.apply(features, real, imaginary, None, weights.bias, transforms)


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, h: Tensor, real: Tensor, imaginary: Tensor, skip: Tensor | None, bias: Tensor, transforms: Transforms
    ) -> Tensor:
        spectrum, inside = transforms.analyse(h), resized(h, transforms.nodes).flatten(1, -2)
        mixed = _multiply(spectrum, _turned(spectrum, 1), real, imaginary)
        _zero_mode(mixed, len(h), transforms).add_(bias)  # a constant, on far fewer values than the grid has
        ctx.save_for_backward(spectrum, inside, real, imaginary, skip)
        ctx.transforms, ctx.shape = transforms, h.shape
        shape = (len(h), *transforms.nodes, h.shape[-2], bias.shape[-1])
        z = h.new_zeros(shape) if skip is None else torch.bmm(inside, skip).view(shape)
        return transforms.add_synthesis(z, mixed)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_z: Tensor) -> tuple[Tensor | None, ...]:
        spectrum, inside, real, imaginary, skip = ctx.saved_tensors
        adjoint, d_rows = ctx.transforms.adjoint(ctx.shape[1:-2]), d_z.flatten(1, -2)
        d_mixed = adjoint.analyse(d_z)
        d_turned = _turned(d_mixed, -1)
        d_real, d_imaginary = (torch.bmm(spectrum.mT, d).view(real.shape) for d in (d_mixed, d_turned))
        d_skip = None if skip is None else torch.bmm(inside.mT, d_rows)
        d_bias = _zero_mode(d_mixed, len(d_z), adjoint).sum(1, keepdim=True)
        if not ctx.needs_input_grad[0]:
            return None, d_real, d_imaginary, d_skip, d_bias, None
        d_h = d_z.new_zeros(ctx.shape) if skip is None else torch.bmm(d_rows, skip.mT).view(*d_z.shape[:-1], -1)
        d_h = adjoint.add_synthesis(resized(d_h, adjoint.nodes), _multiply(d_mixed, d_turned, real.mT, imaginary.mT))
        return d_h, d_real, d_imaginary, d_skip, d_bias, None


def _turned(spectrum: Spectrum, sign: int) -> Spectrum:
    """The spectrum times i, or times -i."""
    turned = spectrum.view(len(spectrum), 2, -1).flip(1)
    turned[:, int(sign < 0)].neg_()
    return turned.view(spectrum.shape)


def _multiply(spectrum: Spectrum, turned: Spectrum, real: Tensor, imaginary: Tensor) -> Spectrum:
    return torch.bmm(spectrum, real.flatten(0, 1)).baddbmm_(turned, imaginary.flatten(0, 1))


def _zero_mode(spectrum: Spectrum, groups: int, transforms: Transforms) -> Float[Tensor, "groups rows _"]:
    """A view. Its imaginary parts reach no node, so they may hold anything and their gradient is zero."""
    return spectrum.unflatten(0, (groups, -1))[:, transforms.zero_mode]
