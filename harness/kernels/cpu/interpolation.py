"""The limited cubic interpolation of `data_gen.geometry.interpolation`, which has the formula, for 16 fields at a time.

Its plain form makes a dozen passes over 20 to 44 times the values. Here a node's differences stay in the first cache.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from numba import njit
from torch import Tensor
from torch.nn import functional

from data_gen.geometry.interpolation import HELD_SHARE, ROUGH, SMOOTH, Block
from data_gen.geometry.local_fits import NEIGHBOURS
from harness.kernels.cpu.compiling import inlined, jit_with_disk_cache
from harness.kernels.cpu.simd import LANES, Pointer, Vector, copysign, filled, load, minimum, on_stack, pointers, store

LEAST_SIZE = 1e-37  # stands in for differences that are all zero

_differences = on_stack(LANES * max(NEIGHBOURS.values()))


def interpolate(blocks: Sequence[Block], columns: Tensor) -> Tensor:
    """Return float32 (nodes, columns) at the targets of the blocks, one block after another."""
    count, pieces = columns.shape[1], []
    padded = functional.pad(columns, (0, -count % LANES)).contiguous()
    for block in blocks:
        nodes, terms, _ = block.projection.shape
        fits, result = padded.new_empty(nodes, terms + 1, LANES), padded.new_empty(len(block.corners), padded.shape[1])
        addresses = padded.data_ptr(), fits.data_ptr(), result.data_ptr()
        _interpolate(tuple(block), addresses, padded.shape[1], (SMOOTH, ROUGH, HELD_SHARE))
        pieces.append(result[:, :count])
    return torch.cat(pieces)


@inlined
def _maximum(a: Vector, b: Vector) -> Vector:
    return minimum(a * -1.0, b * -1.0) * -1.0


@inlined
def _fit(tables: Any, values: Pointer, stride: int, fits: Pointer) -> None:
    """Write each node's projections, and then what its cubic leaves unexplained over what its plane does."""
    nodes, neighbours, weights, projection, corners = tables[:5]
    differences, (_, terms, count) = _differences(), projection.shape
    for node in range(len(nodes)):
        own, size, fit = load(values + nodes[node] * stride), filled(LEAST_SIZE), fits + node * (terms + 1) * LANES
        for at in range(count):
            difference = (load(values + neighbours[node, at] * stride) - own) * weights[node, at, 0]
            store(differences + at * LANES, difference)
            size = size + copysign(difference, 1.0)
        scale, total = 1.0 / size, filled(0.0)
        for at in range(count):
            scaled = load(differences + at * LANES) * scale
            total = total + scaled * scaled
        beyond_plane = beyond_cubic = total
        for term in range(terms):
            projected = filled(0.0)
            for at in range(count):
                projected = projected + load(differences + at * LANES) * projection[node, term, at]
            store(fit + term * LANES, projected)
            beyond_cubic = beyond_cubic - (projected * scale) * (projected * scale)
            if term < corners.shape[1] - 1:
                beyond_plane = beyond_cubic
        floor = total * 1e-14 + 1e-30
        store(fit + terms * LANES, _maximum(beyond_cubic, filled(0.0)) / (_maximum(beyond_plane, filled(0.0)) + floor))


@inlined
def _evaluate(tables: Any, values: Pointer, stride: int, fits: Pointer, result: Pointer, limits: Any) -> None:
    (nodes, _, _, projection, corners, shares, higher, safe), (smooth, rough, held_share) = tables, limits
    terms = projection.shape[1]
    for target in range(len(corners)):
        linear = correction = roughest = spread = filled(0.0)
        low = high = load(values + nodes[corners[target, 0]] * stride)
        for corner, node in enumerate(corners[target]):
            value, fit = load(values + nodes[node] * stride), fits + node * (terms + 1) * LANES
            linear, low, high = linear + value * shares[target, 0, corner], minimum(low, value), _maximum(high, value)
            for term in range(terms):
                correction = correction + load(fit + term * LANES) * higher[target, 0, corner * terms + term]
            roughest = _maximum(roughest, load(fit + terms * LANES))
        for corner, node in enumerate(corners[target]):
            spread = spread + copysign((load(values + nodes[node] * stride) - linear) * shares[target, 0, corner], 1.0)
        most = minimum(spread * 2.0, high - low) * held_share
        held = minimum(_maximum(correction, most * -1.0), most)
        limiter = minimum(_maximum((rough**2 - roughest) / (rough**2 - smooth**2), filled(0.0)), 1.0)
        store(result + target * stride, linear + limiter * (held + (correction - held) * safe[target, 0]))


@partial(jit_with_disk_cache, partial(njit, nogil=True))
def _interpolate(tables: Any, addresses: tuple[int, ...], stride: int, limits: tuple[float, ...]) -> None:
    """The limits are arguments, since the compiled code on disk would not follow a change in another package."""
    values, fits, result = pointers(addresses)
    for column in range(0, stride, LANES):
        _fit(tables, values + column, stride, fits)
        _evaluate(tables, values + column, stride, fits, result + column, limits)
