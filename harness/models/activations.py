"""The activations that a model's options may name, each with its derivative."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

ActivationName = Literal["gelu", "relu", "silu", "tanh"]


class Activation(NamedTuple):
    function: Callable[[Tensor], Tensor]
    backward: Callable[[Tensor, Tensor, Tensor], Tensor]  # (w, z, function(z)) -> w * function'(z)


_aten = torch.ops.aten
ACTIVATIONS: dict[ActivationName, Activation] = {
    "gelu": Activation(functional.gelu, lambda w, z, _: _aten.gelu_backward(w, z)),
    "relu": Activation(functional.relu, lambda w, z, _: _aten.threshold_backward(w, z, 0)),
    "silu": Activation(functional.silu, lambda w, z, _: _aten.silu_backward(w, z)),
    "tanh": Activation(torch.tanh, lambda w, _, a: _aten.tanh_backward(w, a)),
}
