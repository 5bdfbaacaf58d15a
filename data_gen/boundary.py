"""Boundary data as functions, which a solver evaluates wherever it needs them.

Positions along a side are scaled to [−1, 1], whatever the problem's extent.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from data_gen.families import Function
from data_gen.grid import Shape, side_shape


def nodes(count: int) -> np.ndarray:
    return np.linspace(-1.0, 1.0, count)


class Boundary(ABC):
    """The input of a batch of samples."""

    @property
    @abstractmethod
    def sides(self) -> tuple[str, ...]: ...

    @abstractmethod
    def at(self, side: str, *axes: np.ndarray) -> np.ndarray:
        """(samples, inputs, *sizes of axes): the values at given positions along each of the side's axes."""

    def on_grid(self, shape: Shape) -> dict[str, np.ndarray]:
        """side: (samples, inputs, *side_shape), the values at a grid's nodes, end points included."""
        return {side: self.at(side, *map(nodes, side_shape(shape, side))) for side in self.sides}


@dataclass(frozen=True)
class DrawnBoundary(Boundary):
    """Functions from families. On a face, the input is the product of one function for each of its axes."""

    functions: Mapping[str, Sequence[Sequence[Sequence[Function]]]]  # side: [sample][input][axis]

    @property
    def sides(self) -> tuple[str, ...]:
        return tuple(self.functions)

    def at(self, side: str, *axes: np.ndarray) -> np.ndarray:
        def product(factors: Sequence[Function]) -> np.ndarray:
            values = [np.broadcast_to(g(y), y.shape) for g, y in zip(factors, axes, strict=True)]
            return reduce(np.multiply.outer, values)

        return np.array([[product(factors) for factors in sample] for sample in self.functions[side]], np.float64)


@dataclass(frozen=True)
class SplineBoundary(Boundary):
    """Not-a-knot cubic splines through values at evenly spaced nodes."""

    values: Mapping[str, np.ndarray]  # side: (samples, inputs, *side_shape)

    @property
    def sides(self) -> tuple[str, ...]:
        return tuple(self.values)

    def at(self, side: str, *axes: np.ndarray) -> np.ndarray:
        from scipy.interpolate import CubicSpline  # slow to import

        values = self.values[side]
        for axis, points in enumerate(axes, start=2):
            values = CubicSpline(nodes(values.shape[axis]), values, axis=axis)(points)
        return values
