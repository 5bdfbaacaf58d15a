"""A trained model as its user sees it: predictions, error bars, warnings and advice, in the user's units."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from data_gen.common.errors import UserError
from data_gen.common.storage import Location
from data_gen.datasets.samples import Samples
from data_gen.geometry.interpolation import Interpolation
from data_gen.geometry.mesh import Mesh
from data_gen.grid import Layout, Shape
from harness.layers.interpolation import interpolated
from harness.layers.regression import pieces
from harness.models import Operator
from harness.surrogate import arrays, saving
from harness.surrogate.error_bars import ErrorBars, Residuals
from harness.surrogate.examples import chosen_examples
from harness.surrogate.familiarity import Familiarity, UnfamiliarInputWarning, summary
from harness.surrogate.fingerprints import fingerprints
from harness.surrogate.predictor import Architecture, Predictor
from harness.surrogate.query import Arguments, Query
from harness.surrogate.transfer import on_grid
from harness.training.isolation import isolated

if TYPE_CHECKING:
    import pandas as pd

    from harness.training.loop import History


class Surrogate(Predictor):
    def __init__(
        self, architecture: Architecture, layout: Layout, native: Shape, kind: type[Operator] | None = None
    ) -> None:
        super().__init__(architecture, layout, native, kind)
        self.familiarity = Familiarity(layout)
        self.error_bars = ErrorBars(len(layout.variables))
        self.history: History | None = None  # of the training that made it in this process

    def predict(
        self,
        boundary: Any = None,
        resolution: int | str | Shape | None = None,
        *,
        parameters: Any = None,
        interior: Any = None,
        mesh: Mesh | None = None,
        points: Any = None,
    ) -> Any:
        """The field for each sample: by default on the model's mesh, or on the grid that the inputs are on.

        With `mesh`, the inputs and the result are on that mesh. With `points`, the result is at those points. Arrays
        give an array. Tensors give a tensor, which is differentiable in them. It warns of unfamiliar inputs.
        """
        arguments = Arguments(boundary, parameters, interior, resolution, mesh, points)
        with isolated():
            query = self._query(arguments)
            field, expected = self._field_and_expected_error(query)
            self._warn_if_unfamiliar(query, expected)
            return arguments.result(field, query, self.mesh)

    def interval(
        self, boundary: Any = None, resolution: Any = None, *, level: float = 0.9, **others: Any
    ) -> tuple[Any, Any]:
        """Low and high bounds that hold this share of the true values. The other arguments are those of `predict`."""
        if not isinstance(level, Real) or not 0 < level < 1:
            raise UserError(f"level must be a number between 0 and 1, such as 0.9, but it is {level!r}.")
        self.error_bars.require_measured(2)
        arguments = Arguments(boundary, resolution=resolution, **others)
        with isolated():
            query = self._query(arguments)
            low, high, expected = self._bounds(query, level)
            self._warn_if_unfamiliar(query, expected)
            return arguments.result(low, query, self.mesh), arguments.result(high, query, self.mesh)

    def coverage(self, samples: Samples[np.ndarray], level: float, mesh: Mesh | None = None) -> np.ndarray:
        """For each sample and variable, the share of the true values in the interval. They are on `mesh`, or a grid."""
        shares = []
        for piece in (samples[rows] for rows in pieces(len(samples), samples.field[0].size)):
            with isolated():
                low, high, _ = self._bounds(self._stored_query(piece.inputs, piece.shape, mesh), level)
            hits = (low.numpy() <= piece.field) & (piece.field <= high.numpy())
            shares.append(hits.reshape(*hits.shape[:2], -1).mean(2))
        return np.concatenate(shares)

    def is_unfamiliar(self, samples: Samples[np.ndarray], mesh: Mesh | None = None) -> np.ndarray:
        with isolated():
            reasons = self._reasons(self._stored_query(samples.inputs, samples.shape, mesh))
        return np.isin(np.arange(len(samples)), list(reasons))

    def was_trained_on(self, samples: Samples[np.ndarray]) -> np.ndarray:
        return np.isin(fingerprints(samples), self.trained_on)

    def note_training_samples(self, data: Iterable[Samples[np.ndarray]]) -> None:
        self.trained_on = np.unique(np.concatenate([self.trained_on, *map(fingerprints, data)]))

    def _bounds(self, query: Query, level: float) -> tuple[Tensor, Tensor, Tensor | None]:
        """The interval's low and high ends, and the expected errors, from one pass of the model."""
        scaling, dtype = self.normalisation.field, self.normalisation.result_type(query.inputs.values())
        normal, expected = NormalDist().inv_cdf((1 + level) / 2), list[Tensor]()

        def field_and_half_widths(inputs: Mapping[str, Tensor], onward: Interpolation) -> Tensor:
            field, errors = self._with_expected_error(inputs, query.shape)
            expected.extend([] if errors is None else [errors.detach()])
            ones = self.precision.new_ones(field.shape[:2])
            half = self.error_bars.half_widths(level, ones if errors is None else errors.to(ones))
            half = interpolated(onward, on_grid(half.unflatten(2, self.native), query.shape))
            if query.onward or query.shape != self.native:
                half = half.hypot(normal * self._error_between_nodes(inputs, field, onward).to(ones))
            field = interpolated(onward, field)
            return torch.cat([field, half.hypot(scaling.rounding(field.to(ones), dtype))], 1)

        def ends(values: Tensor, dtype: torch.dtype) -> Tensor:
            field, half = values.chunk(2, 1)
            field, half = scaling.decode(field, dtype), scaling.decode_size(half, dtype)
            return torch.cat([field - half, field + half], 1)

        low, high = self._in_pieces(query, field_and_half_widths, ends, each=2).chunk(2, 1)
        return low.contiguous(), high.contiguous(), torch.cat(expected) if expected else None

    def unfamiliar(self, boundary: Any = None, **others: Any) -> dict[int, str]:
        """The samples that are far outside the training inputs, each with the reason. It takes `predict`'s inputs."""
        with isolated():
            return self._reasons(self._query(replace(Arguments(boundary, **others), resolution=self.native)))

    def suggest(self, boundary: Any = None, *, count: int = 10, **others: Any) -> list[int]:
        """Which of these candidate inputs to simulate next, the most useful first. It takes `predict`'s inputs."""
        with isolated(), self._predicting():
            inputs = self._query(replace(Arguments(boundary, **others), resolution=self.native)).inputs
            if not isinstance(count, Integral) or not 1 <= count <= (candidates := len(next(iter(inputs.values())))):
                raise UserError(f"count must be a whole number from 1 to the number of candidates, but it is {count}.")
            chosen = self.operator.suggest(self._encoded(inputs, self.native), int(count))
        if chosen is None:
            raise UserError(f"{self.architecture.type} cannot rank {candidates:,} candidates. Fit auto or gp for that.")
        return chosen

    def on_own_nodes(self, boundary: Any = None, **others: Any) -> dict[str, np.ndarray]:
        """`predict`'s inputs as (samples, channels, nodes...) arrays on the training nodes, by their names."""
        inputs = self._query(replace(Arguments(boundary, **others), resolution=self.native)).inputs
        return {name: values.numpy(force=True) for name, values in self.inputs_on(self.native, inputs).items()}

    @property
    def accuracy(self) -> "pd.DataFrame":
        """Each variable's error on samples that were held out of fitting and tuning: relative, and in its units."""
        import pandas as pd  # slow to import

        self.error_bars.require_measured()
        rms, largest = (self.error_bars.summary[:2] * self.normalisation.field.scale).tolist()
        columns = {"nrmse": self.error_bars.relative_errors()[0], "rmse": rms, "largest_error": largest}
        table = pd.DataFrame(columns, pd.Index(self.layout.variables, name="variable"))
        choices = {"choice": choices} if (choices := self.operator.choices()) else {}
        return table.assign(samples=int(self.error_bars.count), **choices)

    def save(self, path: str | os.PathLike[str] | Location) -> None:
        """Write a folder of safetensors weights and a JSON description, unless they would load as another model."""
        saving.save(self, Location.at(path))

    def _query(self, arguments: Arguments) -> Query:
        with self._transferring_inputs():
            return arguments.parse(self.layout, self.native, self._transfers)

    def _field_and_expected_error(self, query: Query) -> tuple[Tensor, Tensor | None]:
        """The expected errors are given only where the pass that makes the field finds them too."""
        if not self._has_one_pass(query.shape):
            return self._field(query), None
        expected: list[Tensor] = []

        def in_one_pass(inputs: Mapping[str, Tensor], onward: Interpolation) -> Tensor:
            field, errors = self._with_expected_error(inputs, query.shape)
            expected.extend([] if errors is None else [errors.detach()])
            return interpolated(onward, field)

        field = self._in_pieces(query, in_one_pass, self.normalisation.field.decode)
        return field, torch.cat(expected) if expected else None

    def _with_expected_error(self, inputs: Mapping[str, Tensor], shape: Shape) -> tuple[Tensor, Tensor | None]:
        if self._has_one_pass(shape):
            return self.operator.with_expected_error(self._encoded(inputs, shape))
        return self._normalised_field(inputs, shape), self._expected_error(inputs)

    def _has_one_pass(self, shape: Shape) -> bool:
        return shape == self.native and self._overrides("with_expected_error")

    def _warn_if_unfamiliar(self, query: Query, expected: Tensor | None) -> None:
        if reasons := self._reasons(query, expected):
            warnings.warn(summary(reasons), UnfamiliarInputWarning, stacklevel=3)

    def _reasons(self, query: Query, expected: Tensor | None = None) -> dict[int, str]:
        """An input's own features name the cause best. A model's expected error also sees what they miss."""
        if any(map(arrays.is_transformed, query.inputs.values())):
            return {}
        reasons = self.familiarity.reasons(query.inputs)
        if expected is None and self._overrides("expected_error"):
            with self._predicting():
                expected = self._expected_error({name: values.detach() for name, values in query.inputs.items()})
        for row, variable, ratio in () if expected is None else self.error_bars.unusual(expected):
            name = self.layout.variables[variable]
            reasons.setdefault(row, f"the error to expect in {name} is {ratio:.0f} times the largest usual one")
        return dict(sorted(reasons.items()))

    def _expected_error(self, inputs: Mapping[str, Tensor]) -> Tensor | None:
        if not self._overrides("expected_error"):  # which spares encoding the inputs
            return None
        return self.operator.expected_error(self._encoded(inputs, self.native))

    def _overrides(self, method: str) -> bool:
        return getattr(type(self.operator), method) is not getattr(Operator, method)

    def calibrate(self, data: Sequence[Samples[np.ndarray]]) -> list[Samples[Tensor]]:
        """Learn what needs no gradient from the training set, native grid last, and return that set normalised."""
        with isolated(), torch.no_grad():
            self.normalisation.measure(data[-1])
            encoded = [self.normalisation.encode_samples(samples) for samples in data]
            self.measure_training_set(data[-1].inputs, field := encoded[-1].field)
            self.operator.calibrate(encoded)
            held_out = self.operator.held_out(encoded[-1]) or ()
            self.measure_errors((each.prediction.to(field) - field[each.rows], each.expected) for each in held_out)
        return encoded

    def measure_training_set(self, inputs: Mapping[str, np.ndarray], normalised_field: Tensor) -> None:
        """Learn which inputs are familiar, and how much the fields vary. Both are on the training nodes."""
        self.familiarity.measure(inputs)
        self.examples = chosen_examples(inputs)
        self.error_bars.measure_spread(normalised_field, self._weights())

    def residuals(self, samples: Samples[np.ndarray], mesh: Mesh | None = None) -> Iterator[Residuals]:
        """The normalised errors on these samples, at the training nodes. They are on `mesh`, or on any grid."""
        own = self.layout.support(self.native)
        onto = mesh.interpolation(own) if mesh and mesh != own else lambda errors: on_grid(errors, self.native)
        for piece in (samples[rows] for rows in pieces(len(samples), samples.field[0].size)):
            with isolated(), self._predicting():
                query = self._stored_query(piece.inputs, piece.shape, mesh)
                field = self._field(query, lambda values, _: values.float())
                errors = onto(field.float() - self.normalisation.field.encode_array(piece.field))
                expected = self._expected_error(query.inputs)
            yield errors, expected

    def measure_errors(self, residuals: Iterable[Residuals]) -> None:
        """Set `accuracy` and the error bars from the residuals of held-out samples."""
        self.error_bars.measure(residuals, self._weights())

    def _weights(self) -> Tensor:
        return torch.tensor(self.layout.support(self.native).weights.ravel(), dtype=torch.float32)
