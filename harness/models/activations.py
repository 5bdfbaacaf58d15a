"""The activations that a model's options may name. Each also comes in two forms that write into a given buffer."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from harness.models import kernels

ActivationName = Literal["gelu", "relu", "silu", "tanh"]


class Activation(NamedTuple):
    function: Callable[[Tensor], Tensor]
    write: Callable[[Tensor, Tensor], Tensor]  # (w, z): w <- function(z)
    scale_by_slope: Callable[[Tensor, Tensor], Tensor]  # (w, z): w <- w * function'(z)

    def traced(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """function(z), and what `scale_by_trace` needs to know of z. Overwrites z."""
        return kernels.gelu_and_slope(z, z) if self.is_compiled_for(z) else (self.function(z), z)

    def scale_by_trace(self, w: Tensor, trace: Tensor) -> Tensor:
        return w.mul_(trace) if self.is_compiled_for(trace) else self.scale_by_slope(w, trace)

    def is_compiled_for(self, z: Tensor) -> bool:
        return self.function is kernels.gelu and kernels.fits(z)


_aten = torch.ops.aten
ACTIVATIONS: dict[ActivationName, Activation] = {
    "gelu": Activation(
        kernels.gelu,
        lambda w, z: _aten.gelu.out(z, out=w),
        lambda w, z: _aten.gelu_backward.grad_input(w, z, grad_input=w),
    ),
    "relu": Activation(
        functional.relu,
        lambda w, z: torch.clamp(z, min=0, out=w),
        lambda w, z: _aten.threshold_backward.grad_input(w, z, 0, grad_input=w),
    ),
    "silu": Activation(
        functional.silu,
        lambda w, z: _aten.silu.out(z, out=w),
        lambda w, z: _aten.silu_backward.grad_input(w, z, grad_input=w),
    ),
    "tanh": Activation(
        torch.tanh,
        lambda w, z: torch.tanh(z, out=w),
        lambda w, z: _aten.tanh_backward.grad_input(w, z.tanh(), grad_input=w),
    ),
}
