"""Linear maps that act on each axis of a grid in turn: (A ⊗ B ⊗ ...) u, without forming the Kronecker product."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import torch
from jaxtyping import Float
from torch import Tensor

from data_gen.grid import Shape
from data_gen.interpolation import resampling_matrix

Table = TypeVar("Table")


def along(values: Float[Tensor, "..."], matrices: Sequence[Float[Tensor, "_ _"]]) -> Float[Tensor, "..."]:
    """Apply one (new, old) matrix to each of the last axes."""
    *leading, last = matrices
    values = values @ last.T
    for axis, matrix in reversed(list(enumerate(leading, start=-len(matrices)))):
        values = (matrix @ values.flatten(axis + 1)).unflatten(-1, values.shape[axis + 1 :])
    return values


class Tables:
    """A model's constant tensors for each grid, kept so that a second pass copies nothing to the device."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}

    def clear(self) -> None:
        self._kept.clear()

    def get(self, key: Hashable, like: Tensor, build: Callable[[], Table]) -> Table:
        key = (key, like.device, like.dtype)
        if key in self._kept:
            return self._kept[key]
        if torch.compiler.is_compiling():  # tensors made during an export hold no values
            return build()
        with torch.inference_mode(False), torch.no_grad():
            return self._kept.setdefault(key, build())

    def resample(self, values: Float[Tensor, "..."], shape: Shape) -> Float[Tensor, "..."]:
        """Resample the last `len(shape)` axes by cubic splines."""
        old = tuple(values.shape[-len(shape) :])
        if old == shape:
            return values
        matrices = (values.new_tensor(resampling_matrix(*sizes)) for sizes in zip(old, shape, strict=True))
        return along(values, self.get((old, shape), values, lambda: list(matrices)))
