"""Interpolation that is exact for cubics where the values are smooth, and linear where they are not.

    u(x) = Σᵢ λᵢ(x) [uᵢ + φ (⅔ Pᵢ¹(x) + ⅓ Pᵢ²(x))]

The sum is over the corners of the simplex that holds x, with the weights λ of linear interpolation. Pᵢ¹ and Pᵢ² are
the linear and quadratic terms of the cubic fitted about corner i (`local_fits`). The limiter φ is 1 where each corner's
cubic leaves far less unexplained than a plane does, and falls to 0 beside a jump or a kink, so nothing rings. Where the
correction magnifies the differences that it is fitted to, as in thin cells on a curved wall, it is held to a share of
those between the corners. Values at the nodes are kept. It takes NumPy arrays and torch tensors alike, and is
differentiable in a tensor.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from array_api_compat import array_namespace, device

from data_gen.common import limits
from data_gen.geometry.local_fits import NEIGHBOURS, LocalFits, monomials, terms
from data_gen.geometry.shapes import Shape
from data_gen.geometry.triangulation import Triangulation

SMOOTH, ROUGH = 0.2, 0.4  # the cubic's residual over the plane's, where the limiter leaves 1 and where it reaches 0
SAFE_GAIN = 2  # of the correction over those differences, up to which it is free. From twice that, it is held
HELD_SHARE = 0.4  # of the corners' range. Near a face of one value, such as a wall, it is less
SHARES = {1: 2 / 3, 2: 1 / 3, 3: 0}  # of the terms of each degree
TARGETS_AT_ONCE = 2**13
FEWEST_FOR_KERNEL = 2**11  # new values
ERROR_SHARES = 0.5, 0.25  # of what the cubic and the plane leave unexplained, halfway between two nodes

type Kernel = Callable[[Sequence[Block], Any], Any]  # from (all nodes, columns) to (the blocks' targets, columns)


class Interpolation(Protocol):
    """A map from (..., *one support's shape) values to (..., *another's)."""

    def __call__(self, values: Any, kernel: Kernel | None = None) -> Any:
        """A `kernel` is a compiled stand-in for `Block.interpolate`."""

    def error(self, values: Any) -> Any:
        """An estimate of the RMS error at each new node, from the detail in these values that the old nodes miss."""


class Block(NamedTuple):
    """The tables for some targets that lie close together."""

    nodes: Any  # (nodes,): the corners of their simplices
    neighbours: Any  # these three are the nodes' `LocalFits`
    weights: Any
    projection: Any
    corners: Any  # (targets, corners): places in `nodes`
    linear: Any  # (targets, 1, corners): λ
    higher: Any  # (targets, 1, corners * terms): the weights of the corners' projections
    safe: Any  # (targets, 1): the share of the correction that is free

    @classmethod
    def of(cls, within: Triangulation, hosts: np.ndarray, targets: np.ndarray) -> Self:
        nodes, corners = np.unique(within.simplices[hosts], return_inverse=True)
        fits, linear = LocalFits.about(nodes, within), within.barycentric(hosts, targets)
        offsets = np.einsum("tcde,tce->tcd", fits.frames[corners], targets[:, None] - within.points[nodes[corners]])
        shares = np.array([SHARES[len(term)] for term in terms(within.dimension)])
        higher = (fits.inverse[corners] @ (monomials(offsets) * shares * linear[..., None])[..., None])[..., 0]
        tables = fits.neighbours, fits.weights[..., None], fits.projection
        safe = (2 - fits.gains(corners, higher) / SAFE_GAIN).clip(0, 1)
        return cls(nodes, *tables, corners, linear[:, None], higher.reshape(len(targets), 1, -1), safe[:, None])

    def like(self, values: Any) -> Block:
        """The block with its numbers in the library, type and device of `values`. Torch takes NumPy's indices."""
        convert = partial(array_namespace(values).asarray, dtype=values.dtype, device=device(values))
        return Block(*(convert(table) if table.dtype.kind == "f" else table for table in self))

    def interpolate(self, values: Any) -> Any:
        """From (all nodes, columns) to (targets, columns)."""
        projections, _, _, limiter = self._fit(values)
        correction = self.higher @ projections[self.corners].reshape(len(self.corners), -1, values.shape[1])
        corners, library = values[self.nodes][self.corners], array_namespace(values)
        linear = self.linear @ corners
        spread = 2 * (abs(self.linear) @ abs(corners - linear))[:, 0]
        most = HELD_SHARE * library.minimum(spread, library.max(corners, axis=1) - library.min(corners, axis=1))
        held = library.minimum(library.maximum(correction[:, 0], -most), most)
        return linear[:, 0] + limiter * (self.safe * correction[:, 0] + (1 - self.safe) * held)

    def error(self, values: Any) -> Any:
        """It is zero at the nodes, and largest between them."""
        _, *residuals, limiter = self._fit(values)
        scale, between = (self.weights**2).sum(1), 2 * abs(1 - (self.linear**2).sum(2))
        cubic, plane = (
            share * (abs(self.linear) @ (each / scale)[self.corners])[:, 0] ** 0.5
            for share, each in zip(ERROR_SHARES, residuals, strict=True)
        )
        return between * (limiter * cubic + (1 - limiter) * plane)

    def _fit(self, values: Any) -> tuple[Any, Any, Any, Any]:
        """The nodes' projections, the squares that their cubics and their planes leave, and the targets' limiters."""
        differences = (values[self.neighbours] - values[self.nodes][:, None]) * self.weights
        projections = self.projection @ differences
        size = abs(differences).sum(1)
        size = array_namespace(values).where(size > 0, size, size + 1)  # the limiter must not depend on the units
        total, explained = ((differences / size[:, None]) ** 2).sum(1), (projections / size[:, None]) ** 2
        beyond_plane = (total - explained[:, : self.corners.shape[1] - 1].sum(1)).clip(0, None)
        beyond_cubic = (total - explained.sum(1)).clip(0, None)
        ratio = beyond_cubic / (beyond_plane + 1e-14 * total + 1e-30)
        roughest = array_namespace(values).max(ratio[self.corners], axis=1)
        limiter = ((ROUGH**2 - roughest) / (ROUGH**2 - SMOOTH**2)).clip(0, 1)
        return projections, beyond_cubic * size**2, beyond_plane * size**2, limiter


class LocalInterpolation:
    """From the nodes of a triangulation to some points, each in or near a given simplex.

    It works on up to 44 times the values that it is given, so give it a large set a few samples at a time.
    """

    def __init__(self, within: Triangulation, hosts: np.ndarray, targets: np.ndarray, old: Shape, new: Shape) -> None:
        self._old, self._new = old, new
        fitted, each = min(len(within.points), hosts.size * (within.dimension + 1)), len(terms(within.dimension))
        tables = fitted * NEIGHBOURS[within.dimension] * (each + 2) + len(targets) * each * (within.dimension + 1)
        limits.require_memory(8 * tables, f"interpolating to {len(targets):,} points", "Use a coarser mesh.")
        order = _by_locality(targets)
        self._places = np.argsort(order)
        groups = np.split(order, range(TARGETS_AT_ONCE, len(order), TARGETS_AT_ONCE))
        self._blocks = [Block.of(within, hosts[group], targets[group]) for group in groups]

    def __call__(self, values: Any, kernel: Kernel | None = None) -> Any:
        if kernel is None or not self._repays_kernel(values):
            kernel = partial(_by_blocks, Block.interpolate)
        return self._by_columns(kernel, values)

    def _repays_kernel(self, values: Any) -> bool:
        """A kernel has to be loaded, and it copies all the values, of which a few probes read only some."""
        old, read = math.prod(self._old), sum(block.neighbours.size for block in self._blocks)
        return read >= old and math.prod(values.shape) // old * math.prod(self._new) >= FEWEST_FOR_KERNEL

    def error(self, values: Any) -> Any:
        return self._by_columns(partial(_by_blocks, Block.error), values)

    def _by_columns(self, kernel: Kernel, values: Any) -> Any:
        leading, columns = values.shape[: values.ndim - len(self._old)], values.reshape(-1, math.prod(self._old)).T
        return kernel(self._blocks, columns)[self._places].T.reshape(*leading, *self._new)


def _by_blocks(function: Callable[[Block, Any], Any], blocks: Sequence[Block], columns: Any) -> Any:
    return array_namespace(columns).concat([function(block.like(columns), columns) for block in blocks])


@dataclass(frozen=True)
class AxisByAxis:
    """Between two grids: one interpolation for each axis, or None where the nodes stay."""

    axes: tuple[Interpolation | None, ...]

    def __call__(self, values: Any, kernel: Kernel | None = None) -> Any:
        for axis, along in enumerate(self.axes, start=-len(self.axes)):
            values = values if along is None else along(values.swapaxes(axis, -1), kernel).swapaxes(axis, -1)
        return values

    def error(self, values: Any) -> Any:
        """The sum of the errors along each axis."""
        errors = 0 * values
        for axis, along in enumerate(self.axes, start=-len(self.axes)):
            if along is not None:
                values, errors = values.swapaxes(axis, -1), errors.swapaxes(axis, -1)
                values, errors = along(values), abs(along(errors)) + along.error(values)
                values, errors = values.swapaxes(axis, -1), errors.swapaxes(axis, -1)
        return errors


@dataclass(frozen=True)
class Selection:
    """Between supports where every new node is one of the old."""

    places: np.ndarray  # of the new shape: the old nodes, counted in C order
    old_axes: int

    def __call__(self, values: Any, kernel: Kernel | None = None) -> Any:
        return values.reshape(*values.shape[: values.ndim - self.old_axes], -1)[..., self.places]

    def error(self, values: Any) -> Any:
        return 0 * self(values)


UNCHANGED = AxisByAxis(())


def _by_locality(points: np.ndarray) -> np.ndarray:
    """An order in which neighbouring points mostly fall into one block, and so share their fits."""
    from scipy.spatial import KDTree  # slow to import

    return KDTree(points, leafsize=256).indices if len(points) > TARGETS_AT_ONCE else np.arange(len(points))
