"""Each compiled kernel beside the same work in plain PyTorch, at the sizes that FNO2d's training step gives it."""

from collections.abc import Callable
from functools import partial

import torch

from harness.benchmarks.cases import Machine
from harness.benchmarks.timing import repeated, seconds_each
from harness.kernels import dispatch
from harness.kernels.backend import Backend, HeadWeights
from harness.layers.activations import ACTIVATIONS
from harness.models.fno2d import HEAD_RATIO, FNO2dOptions

BATCH = 128
CALLS_IN_A_GRAPH = 10


def kernel_times(machine: Machine, nodes: int) -> dict[str, tuple[float, float]]:
    """Return the seconds that each operation takes with our kernel, and with PyTorch alone."""
    with torch.no_grad(), dispatch.fast_path():
        ours = dispatch.backend_for(torch.ones(1, device=machine.device))
        return {
            name: (_seconds(machine, partial(call, ours)), _seconds(machine, partial(call, dispatch.IN_PLACE)))
            for name, call in _operations(machine, nodes).items()
        }


def _operations(machine: Machine, nodes: int) -> dict[str, Callable[[Backend], object]]:
    draw, options, gelu = partial(torch.randn, device=machine.device), FNO2dOptions(), ACTIVATIONS["gelu"]
    width, hidden, modes, rows = options.width, HEAD_RATIO * options.width, 2 * options.modes**2, BATCH * nodes**2
    (h, z), skip, offset = draw(2, 1, rows, width), draw(1, width, width), draw(rows, 1)
    (spectrum, d_spectrum), (real, imaginary) = draw(2, modes, 2 * BATCH, width), draw(2, modes, width, width)
    head = HeadWeights(draw(width, hidden) / width, draw(1, hidden), draw(hidden, 1) / hidden, draw(1, 1))
    return {
        "pointwise product": lambda backend: backend.product(h, skip, onto=z),
        "pointwise weights' gradient": lambda backend: backend.product(h.mT, z),
        "complex product": lambda backend: backend.mix_channels(spectrum, real, imaginary),
        "complex weights' gradient": lambda backend: backend.correlate(spectrum, d_spectrum),
        "head": lambda backend: backend.head_output(gelu, h[0], head),
        "head with gradients": lambda backend: backend.head_gradients(gelu, h[0], head, offset),
    }


def _seconds(machine: Machine, call: Callable[[], object]) -> float:
    """On a GPU the calls are replayed from a CUDA graph, as in training, so Python's time does not count."""
    if machine.device == "cpu":
        return seconds_each(repeated(call), machine.seconds)
    call()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(CALLS_IN_A_GRAPH):
            call()
    return seconds_each(repeated(graph.replay, machine.device), machine.seconds) / CALLS_IN_A_GRAPH
