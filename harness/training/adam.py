"""Fused Adam, with its state in plain named tensors.

`torch.optim.Adam` imports the compiler stack, which takes longer than many whole jobs; its functional form does not.
"""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from harness.training.recipe import Recipe


class Adam:
    def __init__(self, module: nn.Module, recipe: Recipe, device: torch.device) -> None:
        self._recipe = recipe
        self._parameters = {name: value for name, value in module.named_parameters() if value.requires_grad}
        self._means = {name: torch.zeros_like(value) for name, value in self._parameters.items()}
        self._squares = {name: torch.zeros_like(value) for name, value in self._parameters.items()}
        self._steps = {name: torch.zeros((), device=device) for name in self._parameters}
        self.rate = torch.zeros((), device=device)  # a tensor, so that a CUDA graph sees it change

    def state(self) -> dict[str, Tensor]:
        """The live tensors: copy into them to restore."""
        groups = {"mean": self._means, "square": self._squares, "step": self._steps}
        return {f"{group}.{name}": value for group, values in groups.items() for name, value in values.items()}

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and drop them."""
        gradients = {name: value.grad for name, value in self._parameters.items() if value.grad is not None}
        parameters = [self._parameters[name] for name in gradients]
        adam(
            list(map(_real, parameters)),
            list(map(_real, gradients.values())),
            [_real(self._means[name]) for name in gradients],
            [_real(self._squares[name]) for name in gradients],
            [],
            [self._steps[name] for name in gradients],
            fused=True,
            decoupled_weight_decay=True,
            amsgrad=False,
            beta1=0.9,
            beta2=self._recipe.beta2,
            lr=self.rate,
            weight_decay=self._recipe.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        for parameter in parameters:
            parameter.grad = None


def _real(tensor: Tensor) -> Tensor:
    """The fused kernel refuses the complex weights that a plug-in may have."""
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor
