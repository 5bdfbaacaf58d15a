"""Proper orthogonal decomposition with radial basis functions, the usual reduced-order model.

    u = ū + Σₘ cₘ(z) φₘ,    c(z) = Σᵢ wᵢ ‖z − zᵢ‖³ + A z + b

z holds the inputs' principal scores, and φ are each variable's own modes. c interpolates the training samples, as
SciPy's `RBFInterpolator` does with a cubic kernel and a linear tail. The number of input components is the one with the
least leave-one-out error, which Rippa's formula gives from one inverse.
"""

import math
from collections.abc import Sequence
from typing import cast

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor, nn

from data_gen.common.options import Options
from data_gen.datasets.samples import Samples
from data_gen.grid import Layout, Shape
from harness.layers.modes import Modes
from harness.layers.principal import take_stored_sizes
from harness.layers.regression import to_cpu_float64
from harness.layers.separable import flatten_inputs, input_sizes
from harness.models.base import EVERYTHING, Inputs, Operator

MOST_SAMPLES = 4096  # the cost grows with their cube
ROUNDING_SHARE = 3e-7  # of the variation: a smaller component is the rounding of single precision
JITTER = 1e-12  # on the diagonal, so that repeated inputs leave the system solvable


class PodRbfOptions(Options):
    components: int | None = Field(None, ge=1)  # of the inputs; None chooses by leave-one-out error
    smoothing: float = Field(0, ge=0)  # as in SciPy, for scores whose mean square length is 1


class PodRbf(Operator):
    Options = PodRbfOptions
    recipe = {"epochs": 0}
    takes = EVERYTHING
    nodal = True
    seedless = True
    capturable = True
    centres: Tensor  # (samples, components), in float64 like the weights, which are large and cancel

    def __init__(self, layout: Layout, native: Shape, options: PodRbfOptions) -> None:
        super().__init__(layout, native, options)
        self.scores = Modes(sum(input_sizes(layout, native)))
        fields = [Modes(math.prod(native)) for _ in layout.variables]
        self.fields = cast(list[Modes], nn.ModuleList(fields))
        self.register_buffer("centres", torch.zeros(1, 1, dtype=torch.float64))
        self.weights = nn.Parameter(torch.zeros(3, len(fields), dtype=torch.float64), requires_grad=False)
        take_stored_sizes(self, "centres", "weights")

    def calibrate(self, data: Sequence[Samples[Tensor]]) -> None:
        samples = data[-1][:: math.ceil(len(data[-1]) / MOST_SAMPLES)]
        scores = _decomposed(self.scores, self._flattened(samples.inputs), len(self.scores.mean))
        size, rank = float(scores.norm()), max(1, int((scores.norm(dim=0) > ROUNDING_SHARE * scores.norm()).sum()))
        self.scores.adopt(modes=self.scores.modes[:rank] * len(scores) ** 0.5 / (size or 1))
        scores = to_cpu_float64(self._scores(samples.inputs))
        variables = zip(self.fields, samples.field.flatten(2).unbind(1), strict=True)
        targets = [_decomposed(modes, field, 1) for modes, field in variables]
        fits = [self._interpolant(scores[:, :count], targets) for count in self._counts(*scores.shape)]
        _, self.centres, self.weights.data = min(fits, key=lambda fit: fit[0])
        self.scores.adopt(modes=self.scores.modes[: self.centres.shape[1]].clone())

    def _flattened(self, inputs: Inputs) -> Float[Tensor, "batch values"]:
        return flatten_inputs(inputs, self.layout, self.native, balanced=True)

    def _scores(self, inputs: Inputs) -> Float[Tensor, "batch components"]:
        return (self._flattened(inputs) - self.scores.mean) @ self.scores.modes.T

    def _counts(self, samples: int, rank: int) -> list[int]:
        """Return the numbers of input components to try. The linear tail needs more samples than components."""
        most = max(1, min(rank, samples - 2, self.options.components or rank))
        return [most] if self.options.components else sorted({math.ceil(most * 0.6**step) for step in range(6)})

    def _interpolant(self, centres: Tensor, targets: Sequence[Tensor]) -> tuple[float, Tensor, Tensor]:
        """Return the worst variable's relative leave-one-out error, the centres and the weights."""
        count, rows = len(centres), _basis(centres, centres)
        system = torch.cat([rows, nn.functional.pad(rows[:, count:].T, (0, rows.shape[1] - count))])
        system.diagonal()[:count] += self.options.smoothing + JITTER
        system.diagonal()[count:] -= JITTER**2
        inverse = torch.linalg.inv(system)[:, :count]
        weights = [inverse @ each for each in targets]
        errors = [
            (each[:count] / inverse.diagonal()[:, None]).norm(dim=1).mean() / (target.norm() + 1e-300)
            for each, target in zip(weights, targets, strict=True)
        ]
        return float(torch.stack(errors).nan_to_num(math.inf).max()), centres.contiguous(), torch.cat(weights, 1)

    def forward(self, inputs: Inputs, shape: Shape) -> Float[Tensor, "batch variables *grid"]:
        scores = self._scores(inputs)
        coefficients = (_basis(scores.to(self.centres), self.centres) @ self.weights).to(scores)
        parts = coefficients.split([len(modes.modes) for modes in self.fields], 1)
        fields = [modes(part) for modes, part in zip(self.fields, parts, strict=True)]
        return torch.stack(fields, 1).unflatten(2, self.native)

    def parameter_count(self) -> int:
        return sum(values.numel() for values in self.state_dict().values())


def _decomposed(modes: Modes, values: Float[Tensor, "samples values"], total: int) -> Float[Tensor, "samples modes"]:
    """Find the modes, with equal weights of this total, and return the samples' scores."""
    return modes.calibrate(values.clone(), torch.full(values.shape[1:], total / values.shape[1], dtype=torch.float64))


def _basis(points: Float[Tensor, "batch scores"], centres: Float[Tensor, "centres scores"]) -> Float[Tensor, "batch _"]:
    """Return ‖z − zᵢ‖³ for each centre, then z and 1."""
    squares = points.square().sum(1, keepdim=True) + centres.square().sum(1) - 2 * points @ centres.T
    squares = squares.abs() + 1e-30  # the root has no second derivative at zero
    return torch.cat([squares * squares.sqrt(), points, torch.ones_like(points[:, :1])], 1)
