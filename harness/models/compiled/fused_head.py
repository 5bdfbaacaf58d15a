"""The residual of a GELU head and its gradients, so few rows at a time that they stay in the first-level cache.

`harness.models.head` has the formula, and the same in PyTorch for other devices, widths and activations.
"""

from functools import partial

import numpy as np
from numba import njit

from harness.models.compiled.activation import value_and_slope
from harness.models.compiled.compiling import inlined, kept
from harness.models.compiled.product import multiply
from harness.models.compiled.simd import LANES, Pointer, filled, load, pointers, store, total

HEAD_ROWS = 24


@inlined
def _dot(count: int, a: Pointer, b: Pointer) -> float:
    sums = filled(0.0)
    for at in range(0, count, LANES):
        sums = sums + load(a + at) * load(b + at)
    return total(sums)


@partial(kept, partial(njit, nogil=True))
def head(count: int, width: int, hidden: int, outputs: int, addresses: tuple[int, ...]) -> None:
    """All are contiguous, W2 and its gradient transposed. Adds to `residual` and to the weights' gradients."""
    residual, rows, w1, w1_transposed, b1, w2, d_rows, d_w1, d_b1, d_w2, a = pointers(addresses)
    slopes = a + HEAD_ROWS * hidden
    one, no = np.intp(1), np.bool_(False)  # for literals, `multiply` would be compiled again
    for first in range(0, count, HEAD_ROWS):
        size, h, r = min(HEAD_ROWS, count - first), rows + first * width, residual + first * outputs
        multiply(size, hidden, width, (h, width, one), (w1, hidden, one), (a, hidden, one), no)
        for row in range(size):
            for at in range(0, hidden, LANES):
                value, slope = value_and_slope(load(a + (row * hidden + at)) + load(b1 + at))
                store(a + (row * hidden + at), value)
                store(slopes + (row * hidden + at), slope)
        for output in range(outputs):
            for row in range(size):
                r[row * outputs + output] += _dot(hidden, a + row * hidden, w2 + output * hidden)
        multiply(outputs, hidden, size, (r, one, outputs), (a, hidden, one), (d_w2, hidden, one), not no)
        for at in range(0, hidden, LANES):  # `a` becomes the gradient in the hidden layer's input
            sums = filled(0.0)
            for row in range(size):
                d_a = load(w2 + at) * r[row * outputs]
                for output in range(1, outputs):
                    d_a = d_a + load(w2 + (output * hidden + at)) * r[row * outputs + output]
                d_z = d_a * load(slopes + (row * hidden + at))
                store(a + (row * hidden + at), d_z)
                sums = sums + d_z
            store(d_b1 + at, load(d_b1 + at) + sums)
        multiply(width, hidden, size, (h, one, width), (a, hidden, one), (d_w1, hidden, one), not no)
        d_h = d_rows + first * width
        multiply(size, width, hidden, (a, hidden, one), (w1_transposed, width, one), (d_h, width, one), no)
