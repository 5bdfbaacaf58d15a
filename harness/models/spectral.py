"""Fourier layers and the block that stacks them (equations 6 to 9 of the paper).

    h <- activation(F^-1 R F h + h W + b),   h0 = Q g + q, continued by zeros

R is a complex matrix for each kept wavenumber, stored as two real parameters. The zeros reach a fixed fraction of each
side beyond its end, so the period is the same length on every grid, and they are all that tells the layers position.
"""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from data_gen.grid import Shape
from data_gen.options import Options
from harness.models.activations import ACTIVATIONS, ActivationName
from harness.models.fourier import Spectrum, add_inverse, transform, wavenumbers
from harness.models.pointwise import Features, Pointwise, affine


class FourierOptions(Options):
    modes: int = Field(16, ge=1)
    depth: int = Field(4, ge=1)
    activation: ActivationName = "gelu"
    padding: float = Field(0.125, ge=0, le=4)  # as a fraction of the side


def padded(nodes: int, padding: float) -> int:
    """The nodes in one period. A side is `nodes - 1` cells long, and the period is 1 + `padding` times that."""
    return max(nodes, round((nodes - 1) * (1 + padding)))


def count_parameters(model: nn.Module) -> int:
    """The number of weights, taking a complex one as one."""
    imaginary = sum(layer.imaginary.numel() for layer in model.modules() if isinstance(layer, FourierLayer))
    return sum(parameter.numel() for parameter in model.parameters()) - imaginary


def _mix(spectrum: Spectrum, real: Tensor, imaginary: Tensor) -> Spectrum:
    """X R = X Re(R) + (i X) Im(R)."""
    re, im = spectrum.view(len(spectrum), 2, -1).unbind(1)
    turned = torch.stack([-im, re], 1).view(spectrum.shape)
    return torch.bmm(spectrum, real).baddbmm_(turned, imaginary)


class FourierLayer(nn.Module):
    """F^-1 R F h + h W + b, initialised as the original FNO is."""

    def __init__(self, ndim: int, width: int, modes: int, groups: int) -> None:
        super().__init__()
        self.modes = modes
        size = (groups, modes, *[2 * modes] * (ndim - 1), width, width)
        self.real = nn.Parameter(torch.rand(size) / width**2)
        self.imaginary = nn.Parameter(torch.rand(size) / width**2)
        self.skip = Pointwise(width, width, groups)

    def forward(
        self, features: Features, periods: Shape, nodes: Shape, before: Tensor | None, after: Pointwise | None
    ) -> Features:
        """The layer on the first `nodes` of each period, with the linear maps on either side of it folded in."""
        weight, bias = self.skip.weight, self.skip.bias
        if before is not None:
            weight = torch.bmm(before, weight)
        parts = [self._kept(part, periods, before) for part in (self.real, self.imaginary)]
        spectrum = _mix(transform(features, periods, self.modes), *parts)
        if after is not None:
            weight, bias = torch.bmm(weight, after.weight), after(bias)
            spectrum = torch.bmm(spectrum.view(len(weight), -1, spectrum.shape[-1]), after.weight)
        if features.shape[1:-2] != nodes:
            features = features[(slice(None), *map(slice, nodes))]
        return add_inverse(affine(features, weight, bias), spectrum, periods, self.modes)

    def _kept(self, part: Tensor, periods: Shape, before: Tensor | None) -> Tensor:
        """One part of R, as a matrix for each group and each wavenumber that the grid holds."""
        for axis, period in enumerate(periods):
            kept = wavenumbers(period, self.modes, axis == 0)
            if len(kept) < part.shape[1 + axis]:
                part = part.narrow(1 + axis, self.modes + kept.start if axis else 0, len(kept))
        if before is not None:
            part = before[:, None] @ part.flatten(1, -3)
        return part.flatten(0, -3)


class FourierBlock(nn.Module):
    """The lifting Q and `depth` Fourier layers, with no activation after the last."""

    def __init__(self, ndim: int, inputs: int, width: int, options: FourierOptions, groups: int = 1) -> None:
        super().__init__()
        self.options = options
        self.lift = Pointwise(inputs, width, groups)
        self.layers = nn.ModuleList(FourierLayer(ndim, width, options.modes, groups) for _ in range(options.depth))

    def forward(self, features: Features, then: Pointwise | None = None) -> Features:
        """The block, followed by the map `then`. All groups get the same input.

        h0 is never formed: it is (g, 1) times (Q, q), so the first layer transforms those few channels instead.
        """
        nodes = tuple(features.shape[1:-2])
        periods = tuple(padded(count, self.options.padding) for count in nodes)
        lift: Tensor | None = torch.cat([self.lift.weight, self.lift.bias], 1)
        zeros = [end for count, period in zip(nodes[::-1], periods[::-1], strict=True) for end in (0, period - count)]
        features = functional.pad(functional.pad(features, (0, 1), value=1.0), (0, 0, 0, 0, *zeros))
        features = features.expand(len(self.lift.weight), *features.shape[1:]).contiguous()
        *inner, last = self.layers
        for layer in inner:
            features = ACTIVATIONS[self.options.activation].function(layer(features, periods, periods, lift, None))
            lift = None
        return last(features, periods, nodes, lift, then)
