"""The residual of a GELU head and its gradients, with the hidden layer in registers alone.

    z = h W1 + b1,   r = offset + gelu(z) w2,   s = gelu'(z),   for each output's column w2

    over the hidden units:  r,   d_h = r (s (W1 w2)^T)
    over the rows:          d_w2 = r^T gelu(z),   d_b1 = w2 (r^T s),   d_W1 = w2 ((r h)^T s)

Each line is a kernel of its own. That computes z twice, but no tile of it is ever transposed or shared between warps.
"""

from functools import reduce

import torch
import triton
import triton.language as tl
from torch import Tensor

MAX_WIDTH = 64
MAX_OUTPUTS = 8
PROGRAMS = 2048
TUNE = {"a": ("tf32x3", 128, 32, 4, 1), "b": ("tf32x3", 128, 32, 4, 2)}


def takes_head(width: int, hidden: int, outputs: int) -> bool:
    return width <= MAX_WIDTH and outputs <= MAX_OUTPUTS


def head_output(offset: Tensor, rows: Tensor, w1: Tensor, b1: Tensor, w2: Tensor) -> Tensor:
    return _residual(offset.contiguous(), _packed(rows, w1, b1, w2), None)


def head(offset: Tensor, rows: Tensor, w1: Tensor, b1: Tensor, w2: Tensor) -> list[Tensor]:
    inputs, d_rows = _packed(rows, w1, b1, w2), rows.new_empty(w2.shape[1], *rows.shape)
    residual = _residual(offset.contiguous(), inputs, d_rows)
    sums = _sums(residual, inputs)
    d_w1, d_b1 = (sums[:, :-1] * w2.T[:, None]).sum(0).split(len(w1))
    return [residual, reduce(torch.add, d_rows), d_w1, d_b1, sums[:, -1].T]


def _packed(*inputs: Tensor) -> tuple[Tensor, ...]:
    return tuple(part.contiguous() for part in inputs)


def _sizes(inputs: tuple[Tensor, ...]) -> tuple[int, ...]:
    (count, width), (hidden, outputs) = inputs[0].shape, inputs[3].shape
    return count, width, hidden, outputs, max(16, triton.next_power_of_2(width))


def _residual(offset: Tensor, inputs: tuple[Tensor, ...], d_rows: Tensor | None) -> Tensor:
    precision, held, step, warps, stages = TUNE["a"]
    step = max(16, step * 16 // _sizes(inputs)[-1])
    residual, kernel = torch.empty_like(offset), _over_units[triton.cdiv(len(offset), held), offset.shape[1]]
    with torch.cuda.device_of(offset):
        kernel(
            residual, d_rows, offset, inputs, *_sizes(inputs), held, step, precision, num_warps=warps, num_stages=stages
        )
    return residual


def _sums(residual: Tensor, inputs: tuple[Tensor, ...]) -> Tensor:
    """For each output and hidden unit: (r h)^T s, then r^T s, then r^T gelu(z)."""
    precision, held, step, warps, stages = TUNE["b"]
    step = max(16, step * 16 // _sizes(inputs)[-1])
    count, width, hidden, outputs, _ = sizes = _sizes(inputs)
    spans = min(PROGRAMS, triton.cdiv(count, 8 * step))
    parts, kernel = (
        residual.new_empty(spans, outputs, width + 2, hidden),
        _over_rows[spans, outputs, triton.cdiv(hidden, held)],
    )
    with torch.cuda.device_of(residual):
        kernel(parts, residual, inputs, *sizes, held, step, precision, num_warps=warps, num_stages=stages)
    return parts.sum(0)


@triton.jit
def _value_and_slope(z: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """As in `compiled.activation`."""
    density = tl.exp2(z * z * -0.7213475204444817 - 1.3257480647361593)  # log2(e) / 2 and log2(2 pi) / 2
    t = tl.rsqrt(tl.abs(z) * 0.2316419 + 1.0)
    t *= t
    tail = ((((1.330274429 * t - 1.821255978) * t + 1.781477937) * t - 0.356563782) * t + 0.319381530) * t * density
    probability = tl.where(z < 0, tail, 1 - tail)
    return z * probability, probability + z * density


@triton.jit(do_not_specialize=["count"])
def _over_units(
    residual: tl.tensor,
    d_rows: tl.tensor,
    offset: tl.tensor,
    inputs: tl.tuple,
    count: tl.tensor,
    WIDTH: tl.constexpr,
    HIDDEN: tl.constexpr,
    OUTPUTS: tl.constexpr,
    W: tl.constexpr,
    HELD: tl.constexpr,
    STEP: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    rows, w1, b1, w2 = inputs
    row, output, channel = tl.program_id(0).to(tl.int64) * HELD + tl.arange(0, HELD), tl.program_id(1), tl.arange(0, W)
    in_rows, at_rows = (row[:, None] < count) & (channel < WIDTH), row[:, None] * WIDTH + channel
    h, u, d_h = tl.load(rows + at_rows, in_rows, 0.0), tl.zeros((HELD,), tl.float32), tl.zeros((HELD, W), tl.float32)
    for first in range(0, HIDDEN, STEP):
        unit = first + tl.arange(0, STEP)
        w = tl.load(w1 + channel[:, None] * HIDDEN + unit, (channel[:, None] < WIDTH) & (unit < HIDDEN), 0.0)
        b, c = tl.load(b1 + unit, unit < HIDDEN, 0.0), tl.load(w2 + unit * OUTPUTS + output, unit < HIDDEN, 0.0)
        value, slope = _value_and_slope(tl.dot(h, w, input_precision=PRECISION) + b)
        u += tl.sum(value * c, 1)
        if d_rows is not None:
            d_h = tl.dot(slope, tl.trans(w * c), d_h, PRECISION)
    r = u + tl.load(offset + row * OUTPUTS + output, row < count)
    tl.store(residual + row * OUTPUTS + output, r, row < count)
    if d_rows is not None:
        tl.store(d_rows + output.to(tl.int64) * count * WIDTH + at_rows, r[:, None] * d_h, in_rows)


@triton.jit(do_not_specialize=["count"])
def _over_rows(
    parts: tl.tensor,
    residual: tl.tensor,
    inputs: tl.tuple,
    count: tl.tensor,
    WIDTH: tl.constexpr,
    HIDDEN: tl.constexpr,
    OUTPUTS: tl.constexpr,
    W: tl.constexpr,
    HELD: tl.constexpr,
    STEP: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    rows, w1, b1, _ = inputs
    unit, output, channel = tl.program_id(2) * HELD + tl.arange(0, HELD), tl.program_id(1), tl.arange(0, W)
    in_w1, at_w1 = (unit[:, None] < HIDDEN) & (channel < WIDTH), unit[:, None] + channel * HIDDEN
    w, b = tl.load(w1 + at_w1, in_w1, 0.0), tl.load(b1 + unit, unit < HIDDEN, 0.0)
    d_w, d_b, d_c = tl.zeros((HELD, W), tl.float32), tl.zeros((HELD,), tl.float32), tl.zeros((HELD,), tl.float32)
    for first in range(tl.program_id(0) * STEP, count, tl.num_programs(0) * STEP):
        row = tl.arange(0, STEP).to(tl.int64) + first
        h = tl.load(rows + row[:, None] * WIDTH + channel, (row[:, None] < count) & (channel < WIDTH), 0.0)
        r = tl.load(residual + row * OUTPUTS + output, row < count, 0.0)
        value, slope = _value_and_slope(tl.dot(w, tl.trans(h), input_precision=PRECISION) + b[:, None])
        d_c += tl.sum(value * r, 1)
        d_b += tl.sum(slope * r, 1)
        d_w = tl.dot(slope * r, h, d_w, PRECISION)
    parts += (tl.program_id(0) * OUTPUTS + output) * (WIDTH + 2) * HIDDEN
    tl.store(parts + at_w1, d_w, in_w1)
    tl.store(parts + WIDTH * HIDDEN + unit, d_b, unit < HIDDEN)
    tl.store(parts + (WIDTH + 1) * HIDDEN + unit, d_c, unit < HIDDEN)
