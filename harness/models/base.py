"""What every model is: a map from named inputs to a field, on any grid or on a mesh.

A model sees normalised values, in float32 unless the user converts it. It is written for one device; training
distributes it from outside.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, ClassVar, NamedTuple

from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from data_gen.common.options import Options
from data_gen.datasets.samples import Samples
from data_gen.grid import Layout, Shape

Inputs = Mapping[str, Tensor]  # name: (batch, channels, *nodes); a parameter has no axes of nodes
Boundary = Inputs  # of a model that takes only the sides of a box

# The traits that a layout can have, as a refusal words them.
TRAITS = {
    "parameters": "parameters",
    "interior": "interior inputs",
    "shape": "moving nodes",
    "unlike_sides": "sides that differ in their channels",
    "graded": "a graded grid",
    "mesh": "a mesh, a point cloud or a grid with holes",
}
EVERYTHING = frozenset(TRAITS)
EVERY_GRID = EVERYTHING - {"mesh", "shape"}

progress_listener = ContextVar[Callable[[str, float], None] | None]("progress_listener", default=None)


def progress(text: str, fraction: float) -> None:
    """Say what long work in `calibrate` is doing, and what share of it is done."""
    if listener := progress_listener.get():
        listener(text, fraction)


class HeldOut(NamedTuple):
    """Some training samples, as predicted by a model that was neither fitted nor tuned on them."""

    rows: Tensor
    prediction: Float[Tensor, "samples variables *grid"]
    expected: Float[Tensor, "samples variables"] | None = None  # that model's `expected_error`


class Operator(nn.Module):
    """The base of built-in and plug-in models. Only `forward` has to be written."""

    Options: ClassVar[type[Options]] = Options  # the settings that a sweep may give
    recipe: ClassVar[Mapping[str, Any]] = {}  # where its default training differs from `Recipe`'s
    takes: ClassVar[Collection[str]] = ()  # the `TRAITS` that it handles; it is refused a layout with any other
    nodal: ClassVar[bool] = False  # it is called on its training grid alone, and its field is interpolated to others
    divisible: ClassVar[bool] = False  # a plug-in trains to the same result however a batch is divided among workers
    revision: ClassVar[int] = 1  # raised when the same settings train to other numbers, so that stored jobs rerun
    seedless: ClassVar[bool] = False  # it is fitted alike whatever the seed, so a sweep's seeds share one training
    capturable: ClassVar[bool] = False  # a warm forward and backward pass never involve the host, so CUDA graphs work
    repeatable: ClassVar[bool] = True  # on a GPU, its convolutions are held to a fixed order of sums

    def __init__(self, layout: Layout, native: Shape, options: Any) -> None:
        """`native` is the shape of the training fields; the finest, if there are several grids."""
        super().__init__()
        self.layout = layout
        self.native = native
        self.options = options

    @classmethod
    def unsupported(cls, layout: Layout, options: Any) -> str | None:
        """Say why this model cannot handle such a problem, or return None if it can."""
        return None

    def forward(self, inputs: Inputs, shape: Shape, /) -> Float[Tensor, "batch variables *grid"]:
        """Return the field on the grid `shape` or on the mesh, from inputs there. It is differentiable in them."""
        raise NotImplementedError

    def calibrate(self, data: Sequence[Samples[Tensor]]) -> None:
        """Called once before training, with the training set on each of its grids, the native one last.

        What it finds goes into parameters or buffers. A closed-form model does all its fitting here.
        """

    def held_out(self, data: Samples[Tensor]) -> Iterator[HeldOut] | None:
        """Return predictions of training samples by cross-validation, if `calibrate` has just prepared for that."""
        return None

    def expected_error(self, inputs: Inputs) -> Float[Tensor, "batch variables"] | None:
        """Return a number in proportion to the RMS error to expect, for inputs on the training nodes, if it has one."""
        return None

    def with_expected_error(self, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        """Return the field on the training nodes and `expected_error`. Override it if one pass can give both."""
        return self(inputs, self.native), self.expected_error(inputs)

    def suggest(self, inputs: Inputs, count: int) -> list[int] | None:
        """Return which of these candidates would teach the model most, if it can tell."""
        return None

    def choices(self) -> list[str]:
        """Return what it chose for each variable, in words, if it makes choices."""
        return []

    def squared_error(self, inputs: Inputs, field: Tensor, /) -> Float[Tensor, ""]:
        """Return the sum of squared errors over a batch. A model may override this with a faster form of the same."""
        return functional.mse_loss(self(inputs, tuple(field.shape[2:])), field, reduction="sum")

    def piece_size(self, shape: Shape) -> int | None:
        """Return how many samples to pass through at once on a CPU, or None for any number. It changes no result."""
        return None

    def parameter_count(self) -> int:
        """Return the size as the paper counts it. A model with complex weights takes each as one."""
        return sum(parameter.numel() for parameter in self.parameters())
