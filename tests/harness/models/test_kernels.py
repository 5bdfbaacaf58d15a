"""The compiled kernels against PyTorch in float64."""

import math
import sys

import numba
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from harness.models import compiled, kernels
from harness.models.compiled import compiling, simd
from harness.models.head import Head
from tests.support import run

SIZES = st.integers(1, 14) | st.sampled_from([49, 64, 161, 577])


def matrices(count, rows, columns, layout):
    if layout == "transposed":
        return torch.randn(count, columns, rows).mT
    if layout == "shared":
        return torch.randn(rows, columns).expand(count, -1, -1)
    return (
        torch.randn(count, rows + 1, columns + 3)[:, 1:, 3:] if layout == "cut" else torch.randn(count, rows, columns)
    )


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    count=st.integers(1, 3),
    m=SIZES,
    k=SIZES,
    vectors=st.sampled_from([1, 2, 8, 9, 17]),
    layouts=st.tuples(*[st.sampled_from(["plain", "transposed", "shared", "cut"])] * 2),
)
def test_products_of_any_size_and_strides_write_their_result_and_nothing_else(count, m, k, vectors, layouts):
    torch.manual_seed(0)
    n = vectors * kernels.LANES
    a, b = matrices(count, m, k, layouts[0]), matrices(count, k, n, layouts[1])
    frame = torch.randn(count, m + 2, n + 2)
    exact, expected = a.double() @ b.double(), frame.double()
    expected[:, 1:-1, 1:-1] += exact
    with kernels.compiled():
        assert kernels.fits(frame[:, 1:-1, 1:-1])
        fresh = kernels.product(a, b)
        kernels.product(a, b, onto=frame[:, 1:-1, 1:-1])
    torch.testing.assert_close(fresh.double(), exact, rtol=0, atol=1e-5 * math.sqrt(k))
    torch.testing.assert_close(frame.double(), expected, rtol=0, atol=1e-5 * math.sqrt(k))


def test_the_number_of_threads_changes_no_bit(threads):
    a, b, results = torch.randn(3, 600, 200), torch.randn(3, 200, 144), []
    for count in 1, 2, 5:
        threads(count)
        with kernels.compiled():
            results.append(kernels.gelu(kernels.product(a, b)))
    assert all(torch.equal(results[0], other) for other in results[1:])


@pytest.mark.parametrize(
    ("b", "onto"),
    [((2, 5, 16), None), ((3, 4, 16), None), ((2, 4, 16), (2, 3, 32)), ((2, 4, 16), (1, 3, 16))],
    ids=str,
)
def test_shapes_that_do_not_match_never_reach_a_kernel(b, onto):
    with kernels.compiled(), pytest.raises(RuntimeError):
        kernels.product(torch.ones(2, 3, 4), torch.ones(b), onto and torch.ones(onto))


def test_gelu_and_its_slope_are_right_to_float32_everywhere():
    far = torch.logspace(-20, 9, 512)
    z = torch.cat([torch.linspace(-14, 14, 2**16), far, -far])
    exact = z.double().requires_grad_()
    functional.gelu(exact).sum().backward()
    with kernels.compiled():
        values, slopes = kernels.gelu_and_slope(z, torch.empty_like(z))
    assert ((values - functional.gelu(exact)).abs() <= 4e-7 * z.abs()).all()
    assert (slopes - exact.grad).abs().max() <= 4e-7


def test_gelu_keeps_a_diverged_value_visible():
    with kernels.compiled():
        assert not kernels.gelu(torch.tensor([math.nan, math.inf, -math.inf, math.nan] * 4)).isfinite().any()


def test_other_types_and_widths_go_to_torch(monkeypatch):
    monkeypatch.setattr(compiled, "products", None)
    with kernels.compiled():
        for b in torch.randn(2, 4, 16, dtype=torch.float64), torch.randn(2, 4, 17):
            a = torch.randn(2, 3, 4, dtype=b.dtype)
            assert torch.equal(kernels.product(a, b), torch.bmm(a, b))
    assert kernels.LANES == simd.LANES


def test_a_prediction_does_not_load_numba():
    program = """
import sys, numpy, harness
g, u = numpy.random.default_rng(0).random((4, 9)), numpy.random.default_rng(1).random((4, 9, 9))
for name in "lpfno", "fno2d":
    harness.fit(name, g, u, epochs=0).predict(g)
sys.exit("numba" in sys.modules)
"""
    run([sys.executable, "-c", program])


def test_a_field_of_another_size_never_reaches_the_head_kernel():
    head = Head(16, 128, 1, "gelu")
    for target in torch.ones(1, 5, 3, 1), torch.ones(1, 5, 4, 2):
        with kernels.compiled(), pytest.raises(RuntimeError):
            head.squared_error(torch.ones(1, 5, 4, 16), target)


def test_a_kernel_is_compiled_without_a_cache_where_none_can_be_written():
    in_no_file = eval("lambda x: 2 * x")
    assert compiling.kept(numba.njit, in_no_file)(21) == 42


def test_kept_code_is_dropped_when_any_kernel_file_changes(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    hits = []
    for sources in "a", "a", "b":
        monkeypatch.setattr(compiling, "_SOURCES", sources)
        kernel = compiling.kept(numba.njit, lambda x: 2 * x)
        kernel(1)
        hits.append(bool(kernel.stats.cache_hits))
    assert hits == [False, True, False]
