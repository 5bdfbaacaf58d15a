"""The two-layer projection at the end of an FNO, and its squared error in one sweep.

    u = activation(h W1 + b1) W2 + b2

The hidden layer is the widest thing in the model, so it is made a cache-sized chunk of nodes at a time. The squared
error is a sum over nodes, so each chunk's gradient is taken while the chunk is still in the cache, and nothing of the
hidden layer is stored or computed twice.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from harness.models import kernels
from harness.models.activations import ACTIVATIONS, Activation, ActivationName
from harness.models.gradients import Loss, with_gradients
from harness.models.pointwise import Features, Pointwise

CPU_CHUNK_VALUES = 2**19  # of the hidden layer
GPU_CHUNK_VALUES = 2**26


class Head(nn.Module):
    def __init__(self, width: int, hidden: int, outputs: int, activation: ActivationName) -> None:
        super().__init__()
        self.activation = activation
        self.hidden = Pointwise(width, hidden)
        self.output = Pointwise(hidden, outputs)

    def forward(self, features: Features) -> Features:
        activation = ACTIVATIONS[self.activation]
        if torch.compiler.is_compiling():
            return self.output(activation.function(self.hidden(features)))
        rows = functional.pad(features.flatten(0, -2), (0, 1), value=1.0)  # so that b1 takes no pass of its own
        w1, w2 = torch.cat([self.hidden.weight[0], self.hidden.bias[0]]), self.output.weight[0]
        chunks = [w2.T @ activation.overwriting(chunk @ w1).T for chunk in rows.split(self._chunk_rows(features))]
        return (torch.cat(chunks, 1).T + self.output.bias[0]).view(*features.shape[:-1], w2.shape[1])

    def squared_error(self, features: Features, target: Features) -> Loss:
        weights = [part.squeeze(0) for layer in (self.hidden, self.output) for part in (layer.weight, layer.bias)]
        rows, chunk = features.flatten(0, -2), self._chunk_rows(features)
        loss, halves = _error_and_half_gradients(
            ACTIVATIONS[self.activation], chunk, target.flatten(0, -2), rows, *weights
        )
        return with_gradients(loss, [rows, *weights], halves, factor=2)

    def _chunk_rows(self, features: Features) -> int:
        return max(1, (CPU_CHUNK_VALUES if features.is_cpu else GPU_CHUNK_VALUES) // self.hidden.weight.shape[-1])


@torch.no_grad()
def _error_and_half_gradients(
    activation: Activation, chunk: int, target: Tensor, rows: Tensor, *weights: Tensor
) -> tuple[Tensor, list[Tensor]]:
    w1, b1, w2, b2 = weights
    residual = b2.repeat(len(rows), 1).sub_(target)
    if activation.is_compiled_for(w1) and kernels.fits(rows):
        gradients = kernels.gelu_head(residual, rows, w1, b1, w2)
    else:
        gradients = _in_chunks(activation, chunk, residual, rows, w1, b1, w2)
    return residual.square().sum(), [*gradients, residual.sum(0, keepdim=True)]


def _in_chunks(
    activation: Activation, chunk: int, residual: Tensor, rows: Tensor, w1: Tensor, b1: Tensor, w2: Tensor
) -> list[Tensor]:
    """Adds the head's output to `residual`, and gives half the gradients of its square in rows, W1, b1 and W2."""
    d_rows = torch.empty_like(rows)
    d_w1, d_b1, d_w2 = torch.zeros_like(w1), torch.zeros_like(b1), torch.zeros_like(w2)
    buffers = rows.new_empty(2, min(chunk, len(rows)), w1.shape[1])
    for h, r, d_h in zip(rows.split(chunk), residual.split(chunk), d_rows.split(chunk), strict=True):
        z, a = buffers[:, : len(h)]
        activation.write(a, torch.addmm(b1, h, w1, out=z))
        r.addmm_(a, w2)
        d_w2.addmm_(a.T, r)
        d_z = activation.scale_by_slope(torch.mm(r, w2.T, out=a), z)
        d_w1.addmm_(h.T, d_z)
        d_b1 += d_z.sum(0)
        torch.mm(d_z, w1.T, out=d_h)
    return [d_rows, d_w1, d_b1, d_w2]
