"""Moves values between a model's own nodes and those that a prediction is asked on."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from data_gen.common.errors import UserError, under
from data_gen.geometry.interpolation import Interpolation
from data_gen.geometry.matching import same_points
from data_gen.geometry.mesh import Mesh
from data_gen.geometry.support import require_same_domain
from data_gen.grid import Input, Kind, Layout, Shape
from harness.layers.interpolation import between_grids, interpolated, interpolated_in_any_units

VALUES_AT_ONCE = 2**19


class Transfer:
    """Between a model's support and another mesh of its domain."""

    def __init__(self, layout: Layout, shape: Shape, other: Mesh) -> None:
        """The other mesh inherits the parts that have their own points, or all parts if its nodes are the same."""
        if other.ndim != layout.ndim:
            raise UserError(f"the mesh is {other.ndim}-D, but the model's domain is {layout.ndim}-D.")
        self._own, own = layout.support(shape), layout.mesh
        same = own is not None and other.shape == own.shape and same_points(own.nodes, other.nodes)
        inherited = {name: part for name, part in own.parts.items() if same or part.ndim == 2} if own else {}
        self.mesh = other.changed(parts=inherited | other.parts).with_parts(layout.sides)
        with under("the mesh and the model's domain must cover each other"):
            advice = "; for values on a piece of the domain, give its nodes as points= (or --points)"
            require_same_domain({"the model": self._own, "the mesh": self.mesh}, layout.sides, advice)
        self._inputs = {each.name: self._of_input(each) for each in layout.named_inputs}

    def _of_input(self, each: Input) -> Interpolation | None:
        if each.kind is Kind.BOUNDARY:
            return self.mesh.part_interpolation(each.name, self._own)
        return None if each.kind is Kind.PARAMETER else self.mesh.interpolation(self._own)

    def inputs(self, given: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """From the other mesh to the model's nodes."""

        def moved(values: Tensor, interpolation: Interpolation) -> Tensor:
            pieces = values.split(max(1, VALUES_AT_ONCE // values[0].numel()))
            return torch.cat([interpolated_in_any_units(interpolation, piece) for piece in pieces])

        return {name: moved(given[name], how) if how else given[name] for name, how in self._inputs.items()}

    @cached_property
    def field(self) -> Interpolation:
        """From the model's nodes to the other mesh."""
        return self._own.interpolation(self.mesh)


class Transfers:
    """Keeps the latest transfer to a mesh and the latest to points, which take far longer to build than to use."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[Hashable, Any]] = {}

    def between(self, layout: Layout, shape: Shape, other: Mesh) -> Transfer:
        return self._kept("mesh", (shape, other), lambda: Transfer(layout, shape, other))

    def to_points(self, layout: Layout, shape: Shape, points: np.ndarray) -> Interpolation:
        return self._kept("points", (shape, points.tobytes()), lambda: layout.support(shape).interpolation(points))

    def _kept(self, slot: str, key: Hashable, build: Callable[[], Any]) -> Any:
        if (latest := self._latest.get(slot)) is None or latest[0] != key:
            self._latest[slot] = latest = key, build()
        return latest[1]


def on_grid(values: Tensor, shape: Shape) -> Tensor:
    """Values on one grid of a box, interpolated to another without ringing. A graded grid is even in its index."""
    old = tuple(map(int, values.shape[-len(shape) :]))
    return values if old == shape else interpolated(between_grids(old, shape), values)
