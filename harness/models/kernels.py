"""The steps that take a Fourier model's time, in PyTorch or, inside `compiled()`, in the kernels written for them.

The kernels run on a CPU, in float32, on rows that are a whole number of vectors long. All else goes to PyTorch.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

LANES = 16


class _Thread(threading.local):
    kernels: Any = None


_thread = _Thread()


@contextmanager
def compiled() -> Iterator[None]:
    """For this thread. Loading Numba takes longer than a prediction, so training alone asks."""
    from harness.models import compiled as kernels

    _thread.kernels = kernels
    try:
        yield
    finally:
        _thread.kernels = None


def fits(values: Tensor) -> bool:
    """Whether the kernels are on and can write such values."""
    return (
        _thread.kernels is not None
        and values.dtype == torch.float32
        and values.is_cpu
        and values.shape[-1] % LANES == 0
        and values.stride(-1) == 1
        and values.numel() > 0
    )


def product(a: Tensor, b: Tensor, onto: Tensor | None = None) -> Tensor:
    """`bmm(a, b)`, or that added to `onto` in place. For use inside an autograd function."""
    if _thread.kernels is not None:
        (count, m, k), n = a.shape, b.shape[2]
        c = a.new_empty(count, m, n) if onto is None else onto
        if k and fits(c) and a.dtype == b.dtype == c.dtype and (b.shape, c.shape) == ((count, k, n), (count, m, n)):
            stacks = a.data_ptr(), *a.stride(), b.data_ptr(), *b.stride(), c.data_ptr(), *c.stride()
            _thread.kernels.products(*c.shape, k, onto is not None, *stacks)
            return c
    return torch.bmm(a, b) if onto is None else onto.baddbmm_(a, b)


def gelu(z: Tensor) -> Tensor:
    """For a contiguous tensor that fits."""
    return _Gelu.apply(z)


def gelu_and_slope(z: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """The same, with its slope. Writes to `values`, which may be z."""
    slopes = torch.empty_like(z)
    _thread.kernels.gelu(z.numel() // LANES, z.data_ptr(), values.data_ptr(), slopes.data_ptr())
    return values, slopes


class _Gelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        values, slopes = gelu_and_slope(z, torch.empty_like(z))
        ctx.save_for_backward(slopes)
        return values

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_values: Tensor) -> Tensor:
        return d_values * ctx.saved_tensors[0]


def gelu_head(residual: Tensor, rows: Tensor, w1: Tensor, b1: Tensor, w2: Tensor) -> list[Tensor]:
    """Adds the head's output to `residual`, and gives half the gradients of its square in rows, W1, b1 and W2."""
    gradients = [rows.new_empty(rows.shape), *(rows.new_zeros(part.shape) for part in (w1, b1, w2.T))]
    inputs = [part.contiguous() for part in (rows, w1, w1.T, b1, w2.T)]
    tensors = [residual, *inputs, *gradients, rows.new_empty(2, _thread.kernels.HEAD_ROWS, len(w2))]
    _thread.kernels.head(*rows.shape, *w2.shape, tuple(tensor.data_ptr() for tensor in tensors))
    return [*gradients[:3], gradients[3].T]
