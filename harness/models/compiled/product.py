"""C = A B and C += A B, for the narrow matrices of Fourier layers, on which a general library runs well below its peak.

A and B may have any strides. C's rows are contiguous, and a whole number of vectors long.
"""

import numpy as np

from harness.models.compiled.compiling import helper, inlined
from harness.models.compiled.simd import LANES, Pointer, Vector, Words, filled, load, on_stack, pointer, prefetch, store
from harness.models.compiled.threads import next_share, shared

DEPTH = 160  # rows and columns of the block of B that is worked on at a time, which fits the second-level cache
WIDTH = 128
SHALLOW = 48  # where A's columns are a multiple of 256 bytes apart, and so share few places in the first-level cache
HEIGHT = 576  # rows of C in a block, which is the least that a thread takes

Matrix = tuple[Pointer, int, int]  # its first value, and the strides of its rows and columns

_space = on_stack(DEPTH * (WIDTH + LANES))


@inlined
def shifted(matrix: Matrix, rows: int, columns: int) -> Matrix:
    return matrix[0] + (rows * matrix[1] + columns * matrix[2]), matrix[1], matrix[2]


@inlined
def _write(c: Pointer, sums: Vector, add: bool) -> None:
    store(c, sums + load(c) if add else sums)


@inlined
def _tile(rows: int, k: int, left: Matrix, right: Matrix, out: Matrix, add: bool) -> None:
    """One, four or six rows of C, one vector wide, summed in registers."""
    (a, a_row, a_column), (b, b_row, _), (c, c_row, _) = left, right, out
    for row in range(rows):
        prefetch(c + (row * c_row + LANES))
    s0 = s1 = s2 = s3 = s4 = s5 = filled(-0.0)
    for step in range(k):
        v, column = load(b + step * b_row), a + step * a_column
        s0 = s0 + v * column[0]
        if rows > 1:
            s1, s2, s3 = s1 + v * column[a_row], s2 + v * column[2 * a_row], s3 + v * column[3 * a_row]
        if rows > 4:
            s4, s5 = s4 + v * column[4 * a_row], s5 + v * column[5 * a_row]
    _write(c, s0, add)
    if rows > 1:
        _write(c + c_row, s1, add)
        _write(c + 2 * c_row, s2, add)
        _write(c + 3 * c_row, s3, add)
    if rows > 4:
        _write(c + 4 * c_row, s4, add)
        _write(c + 5 * c_row, s5, add)


@helper
def multiply(m: int, n: int, k: int, a: Matrix, b: Matrix, c: Matrix, add: bool) -> None:
    """For a B that is in the cache, with contiguous rows."""
    row = 0
    while row < m:
        left = m - row
        rows = 6 if left >= 6 and left != 8 else 4 if left >= 4 else 1
        for column in range(0, n, LANES):
            parts = k, shifted(a, row, 0), shifted(b, 0, column), shifted(c, row, column), add
            if rows == 6:  # each branch is compiled for its own number of rows
                _tile(np.intp(6), *parts)
            elif rows == 4:
                _tile(np.intp(4), *parts)
            else:
                _tile(np.intp(1), *parts)
        row += rows


@inlined
def _copy(k: int, n: int, b: Matrix, to: Pointer) -> Matrix:
    """A block of B with its rows side by side. Far apart, they would compete for the same few places in the cache."""
    start, b_row, b_column = b
    for row in range(k):
        for column in range(0, n, LANES):
            source, target = start + (row * b_row + column * b_column), to + (row * (n + LANES) + column)
            if b_column == 1:
                prefetch(source + 8 * b_row)
                store(target, load(source))
            else:
                for lane in range(LANES):
                    target[lane] = source[lane * b_column]
    return to, n + LANES, 1


@inlined
def _member(words: Words, at: int, index: int) -> Matrix:
    return pointer(words[at]) + index * words[at + 1], words[at + 2], words[at + 3]


@shared
def products(words: Words) -> None:
    """Takes (count, m, n, k, add), then for each of A, B and C its address and its three strides."""
    count, m, n, k, add, space = words[2], words[3], words[4], words[5], words[6] != 0, _space()
    across, down = -(-n // WIDTH), -(-m // HEIGHT)
    deepest = SHALLOW if words[10] % 64 == 0 else DEPTH
    for _ in range(words[1]):
        for block in next_share(words, count * across * down):
            index, row, column = block // (across * down), block // across % down * HEIGHT, block % across * WIDTH
            height, width = min(HEIGHT, m - row), min(WIDTH, n - column)
            for step in range(0, k, deepest):
                a, b = shifted(_member(words, 7, index), row, step), shifted(_member(words, 11, index), step, column)
                depth, c = min(deepest, k - step), shifted(_member(words, 15, index), row, column)
                if b[1] > WIDTH or b[2] != 1:
                    b = _copy(depth, width, b, space)
                multiply(height, width, depth, a, b, c, add or step > 0)
