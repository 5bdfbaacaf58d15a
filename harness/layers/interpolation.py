"""The geometry's interpolation for tensors. On a CPU's fast path, a compiled kernel does it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from data_gen.geometry.grid import between_axes
from data_gen.geometry.interpolation import Block, Interpolation
from data_gen.grid import Shape
from harness.kernels.dispatch import on_fast_path


@lru_cache(maxsize=16)
def between_grids(old: Shape, new: Shape) -> Interpolation:
    return between_axes(*([np.linspace(0, 1, size) for size in shape] for shape in (old, new)))


def interpolated(interpolation: Interpolation, values: Tensor) -> Tensor:
    """For normalised values."""
    return interpolation(values, _kernel if values.dtype == torch.float32 and _suits_kernel(values) else None)


def interpolated_in_any_units(interpolation: Interpolation, values: Tensor) -> Tensor:
    """For values in the user's units, which may overflow float32 or be lost in its rounding."""
    return interpolation(values.double(), _kernel_in_any_units if _suits_kernel(values) else None).to(values.dtype)


def _suits_kernel(values: Tensor) -> bool:
    return on_fast_path() and values.is_cpu and not values.requires_grad


def _kernel(blocks: Sequence[Block], columns: Tensor) -> Tensor:
    from harness.kernels.cpu.interpolation import interpolate  # Numba is slow to import

    return interpolate(blocks, columns)


def _kernel_in_any_units(blocks: Sequence[Block], columns: Tensor) -> Tensor:
    """The kernel gets each value as a share of its column's range."""
    low, high = columns.amin(0), columns.amax(0)
    span = torch.where(high > low, high - low, 1)
    return torch.addcmul(low, span, _kernel(blocks, ((columns - low) / span).float()))
