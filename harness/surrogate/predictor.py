"""A model with its normalisation: checked inputs in the user's units in, the field out, a few samples at a time."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from data_gen.common import limits
from data_gen.common.errors import UserError
from data_gen.geometry.interpolation import UNCHANGED, Interpolation
from data_gen.geometry.mesh import Mesh
from data_gen.geometry.shapes import format_resolution
from data_gen.grid import Input, Kind, Layout, Shape
from harness.kernels import dispatch
from harness.layers.interpolation import between_grids, interpolated
from harness.layers.separable import resample
from harness.models import Operator, model_class, refusal
from harness.surrogate import arrays
from harness.surrogate.query import Query
from harness.surrogate.scaling import Normalisation
from harness.surrogate.transfer import Transfers, on_grid
from harness.training.isolation import isolated
from harness.training.precision import full_precision

NODES_AT_ONCE = {"cpu": 2**19, "cuda": 2**22}

# From some samples' inputs, and the interpolation to the result's nodes, to normalised values there.
Make = Callable[[Mapping[str, Tensor], Interpolation], Tensor]
Decode = Callable[[Tensor, torch.dtype], Tensor]


@dataclass(frozen=True)
class Architecture:
    type: str  # a built-in name, or package.module:Class
    options: Mapping[str, Any]
    resample: bool = False  # always run on the training grid, with splines to and from any other
    splines: bool = False  # a baseline stored in format 1, which reads its inputs on the grid that is asked for


class Predictor(nn.Module):
    precision: Tensor

    def __init__(
        self, architecture: Architecture, layout: Layout, native: Shape, kind: type[Operator] | None = None
    ) -> None:
        """`kind` is the class that `architecture` names, for one that cannot be imported by that name."""
        super().__init__()
        kind = kind or model_class(architecture.type)
        options = kind.Options.parse(architecture.options)
        if reason := refusal(kind, layout, options):
            raise UserError(f"{architecture.type} cannot be used here: {reason}")
        self.architecture = replace(architecture, options=options.model_dump(mode="json"))
        self.layout, self.native = layout, native
        self.operator = kind(layout, native, options)
        self.normalisation = Normalisation(layout)
        self.register_buffer("precision", torch.empty(0), persistent=False)  # it follows `to` and `double`
        self.use_kernels = True  # in `predict`; loading them takes longer than a few small predictions
        self.examples: dict[str, np.ndarray] = {}  # a few training inputs; a model of format 1 has none
        self.trained_on = np.empty(0, np.int64)  # the fingerprints of its training samples
        self._transfers = Transfers()

    @property
    def device(self) -> torch.device:
        return self.precision.device

    @property
    def mesh(self) -> Mesh | None:
        """The mesh that it was trained on, or None for a grid. If the nodes moved, they are the first sample's."""
        return self.layout.mesh

    def forward(self, inputs: Mapping[str, Tensor], shape: Shape) -> Tensor:
        """The field on the model's mesh, or on any grid of its box, from inputs in full form."""
        dtype = self.normalisation.result_type(inputs.values())
        return self.normalisation.field.decode(self._normalised_field(inputs, shape), dtype)

    def _normalised_field(self, inputs: Mapping[str, Tensor], shape: Shape) -> Tensor:
        architecture = self.architecture
        grid = self.native if architecture.resample or self.operator.nodal else shape
        read_on = shape if architecture.splines else grid
        field = self.operator(self._encoded(inputs, read_on), grid)
        if field.shape[1:] != (len(self.layout.variables), *grid):
            raise UserError(
                f"{architecture.type} returned a field of shape {tuple(field.shape)} for the grid "
                f"{format_resolution(grid)}. Its forward must return (batch, variables, *shape). If it works on its "
                "training grid alone, give it resample: true (in Python, resample=True)."
            )
        return resample(field, shape) if architecture.resample or architecture.splines else on_grid(field, shape)

    def _encoded(self, inputs: Mapping[str, Tensor], grid: Shape) -> dict[str, Tensor]:
        """The inputs as the model takes them: normalised, on its device, and on this grid or on its mesh."""
        on_device = {name: values.to(self.device) for name, values in inputs.items()}
        return self.inputs_on(grid, self.normalisation.encode(on_device, self.precision.dtype))

    def inputs_on(self, grid: Shape, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """From any grid of the model's box to this one. Inputs on its mesh stay as they are."""
        return {each.name: self._on(grid, each, inputs[each.name]) for each in self.layout.named_inputs}

    def _on(self, grid: Shape, each: Input, values: Tensor) -> Tensor:
        if self.mesh is not None or each.kind is Kind.PARAMETER:
            return values
        return (resample if each.kind is Kind.BOUNDARY else on_grid)(values, self.layout.nodes_of(each, grid))

    def predict_stored(self, inputs: Mapping[str, np.ndarray], shape: Shape, mesh: Mesh | None = None) -> np.ndarray:
        """For the inputs of `Samples` on a grid of this shape, or on `mesh`, with no checks and no warnings."""
        with isolated():
            return self._field(self._stored_query(inputs, shape, mesh)).numpy()

    def _stored_query(self, inputs: Mapping[str, np.ndarray], shape: Shape, mesh: Mesh | None) -> Query:
        tensors = {name: arrays.as_tensor(values, name) for name, values in inputs.items()}
        if mesh is None or mesh == self.mesh:
            return Query(tensors, shape, shape)
        transfer = self._transfers.between(self.layout, self.native, mesh)
        with self._transferring_inputs():
            return Query(transfer.inputs(tensors), self.native, shape, lambda _: transfer.field)

    def _transferring_inputs(self) -> AbstractContextManager[None]:
        """A model that reads its inputs in float32 can have them brought to its nodes in float32."""
        return dispatch.compiled(self.use_kernels and self.precision.dtype == torch.float32)

    def _field(self, query: Query, decode: Decode | None = None) -> Tensor:
        def make(inputs: Mapping[str, Tensor], onward: Interpolation) -> Tensor:
            return interpolated(onward, self._normalised_field(inputs, query.shape))

        return self._in_pieces(query, make, decode or self.normalisation.field.decode)

    def _error_between_nodes(self, inputs: Mapping[str, Tensor], field: Tensor, onward: Interpolation) -> Tensor:
        """An estimate of the normalised RMS error that leaving the training nodes adds to the model's `field`.

        Where a model makes its own field on another grid, its distance from the interpolated one counts too.
        """
        error, shape = onward.error(field.double()), tuple(field.shape[2:])
        if shape == self.native:
            return error
        native = self._normalised_field(inputs, self.native)
        on_its_grid = between_grids(self.native, shape).error(native.double()) + (field - on_grid(native, shape)).abs()
        return error + interpolated(onward, on_its_grid.to(field)).abs()

    def _in_pieces(self, query: Query, make: Make, decode: Decode, each: int = 1) -> Tensor:
        """The normalised values that `make` gives for each sample, decoded and on the nodes that the query asks for.

        It gives `each` values at a node for every variable.
        """
        first, dtype = next(iter(query.inputs.values())), self.normalisation.result_type(query.inputs.values())
        size = (len(first), each * len(self.layout.variables), *query.result)
        limits.require_memory(math.prod(size) * dtype.itemsize, "this prediction", "Ask for fewer samples or nodes.")
        traced, step = any(map(arrays.is_differentiated, query.inputs.values())), self._samples_at_once(query)

        def piece(start: int) -> Tensor:
            inputs = {name: values[start : start + step] for name, values in query.inputs.items()}
            return decode(make(inputs, query.onward(start) if query.onward else UNCHANGED), dtype).to(first.device)

        with self._predicting(traced):
            if step >= size[0]:
                return piece(0).contiguous()
            if traced:
                return torch.cat(list(map(piece, range(0, size[0], step)))).contiguous()
            result = first.new_empty(size, dtype=dtype)
            for start in range(0, size[0], step):
                result[start : start + step] = piece(start)
        return result

    @contextmanager
    def _predicting(self, traced: bool = False) -> Iterator[None]:
        if self.operator.training:
            self.eval()
        precision, kernels = full_precision(self.operator, self.device), self.use_kernels and not traced
        with torch.set_grad_enabled(traced), precision, dispatch.compiled(kernels):
            yield

    def _samples_at_once(self, query: Query) -> int:
        if self.operator.training:
            self.eval()
        if query.onward and self.layout.moving:
            return 1
        fitting = max(1, NODES_AT_ONCE[self.device.type] // max(math.prod(query.shape), math.prod(query.result)))
        own = self.operator.piece_size(query.shape) if self.device.type == "cpu" else None
        return min(own, fitting) if own and query.onward else own or fitting
