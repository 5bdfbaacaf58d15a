"""The recommended model: u = the series of the known boundary values + a regression on the inputs, for each variable.

`auto.search` chooses the regression by cross-validation, and `auto.boundary` holds the series. All the fitting is in
`calibrate`. The model is told nothing of the equation.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any, ClassVar, cast

import torch
from jaxtyping import Float
from torch import Tensor, nn

from data_gen.datasets.samples import Samples
from data_gen.grid import Layout, Shape
from harness.models.auto import design
from harness.models.auto.boundary import BoundarySeries
from harness.models.auto.features import Features, Table
from harness.models.auto.folds import FITTING_SHARE, Folds, few_at_a_time
from harness.models.auto.network import trial
from harness.models.auto.network.model import Network
from harness.models.auto.posterior import Query
from harness.models.auto.space import Space
from harness.models.auto.variable import Variable
from harness.models.base import EVERYTHING, HeldOut, Inputs, Operator, progress


class Auto(Operator):
    recipe = {"epochs": 0}
    takes = EVERYTHING
    revision = 2
    seedless = True
    folds: ClassVar[int] = 4
    kernel_only: ClassVar[bool] = False  # it has none of the other parts, extra features or learned metric

    def __init__(self, layout: Layout, native: Shape, options: Any) -> None:
        super().__init__(layout, native, options)
        self.features = Features(layout, native)
        self.series = None if self.kernel_only or layout.mesh is not None else BoundarySeries(layout, native)
        networks = [Network(layout, native) if self.series and layout.interior else None for _ in layout.variables]
        variables = [Variable(layout, native, network) for network in networks]
        self.variables = cast(list[Variable], nn.ModuleList(variables))
        self._prepared: Folds | None = None  # by `calibrate`, for `held_out`

    def forward(self, inputs: Inputs, shape: Shape) -> Float[Tensor, "batch variables *grid"]:
        """An export needs an ordinary call on its grid first, because the series' tables are made from its buffers."""
        with_series = self._not_latent()
        if self.series is None or shape == self.native:
            return self._with_series(self._remainders(inputs, self.features(inputs)), inputs, shape, with_series)
        at_native = self.series.on_native_nodes(inputs)
        remainders = self._remainders(at_native, self.features(at_native))
        remainders = self.series.remainders_on(shape, remainders, inputs, at_native, with_series)
        return self._with_series(remainders, inputs, shape, with_series)

    def with_expected_error(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        points, queries, errors = self._doubted(inputs)
        remainders = self._remainders(inputs, points, queries)
        return self._with_series(remainders, inputs, self.native, self._not_latent()), errors

    def _not_latent(self) -> list[int]:
        return [index for index, each in enumerate(self.variables) if not each.latent.used]

    def _remainders(self, inputs: Inputs, points: Tensor, queries: list[list[Query]] | None = None) -> list[Tensor]:
        found = []
        for index, variable in enumerate(self.variables):
            if self.series and variable.network and variable.network.used:
                found.append(variable.network(trial.channels_of(variable.network, self.series, index, inputs)))
            else:
                found.append(variable(points, queries[index] if queries else None))
        return [each.unflatten(1, self.native) for each in found]

    def _with_series(self, fields: list[Tensor], inputs: Inputs, shape: Shape, variables: list[int]) -> Tensor:
        """Give these variables their known boundary values. The others come from latent fields."""
        if self.series:
            for index, series in self.series(inputs, shape, variables).items():
                fields[index] = fields[index] + series
        for index in (index for index in variables if self.variables[index].pinning.used):
            fields[index] = self.variables[index].pinning(inputs, fields[index])
        field = torch.stack(fields, 1) if len(fields) > 1 else fields[0][:, None]
        return field.to(next(iter(inputs.values())).dtype)

    def calibrate(self, data: Sequence[Samples[Tensor]]) -> None:
        samples, space = data[-1], Space(self.layout, self.native)
        others = None if self.kernel_only else space  # with a space, a variable tries the other parts too
        progress("reading the inputs", 0)
        self.features.calibrate(samples.inputs, with_extras=not self.kernel_only)
        if self.series:
            self.series.calibrate(samples.inputs, samples.field)
        (points, _), tables, unseen = self.features.of_many(samples.inputs), [], []
        for index, variable in enumerate(self.variables):
            progress(f"fitting {self.layout.variables[index]}", FITTING_SHARE * index / len(self.variables))
            field, scores = samples.field[:, index].flatten(1), self._calibrate_modes(samples, index, space)
            tables.append(
                Table.of_distinct(points, scores, self.features.owners, space.spread(field), self.features.extras.count)
            )
            variable.pinning.find_known(samples.inputs, field)
            challenge = partial(self._network_trial, samples, index, tables[-1])
            unseen.append(variable.calibrate(tables[-1], field, others, challenge))
        self._prepared = Folds(self.layout.variables, self.variables, tables, unseen, others, self._with_series)

    def _network_trial(
        self, samples: Samples[Tensor], variable: int, table: Table, errors: Tensor
    ) -> trial.Trial | None:
        def report(share: float) -> None:
            done = FITTING_SHARE * (variable + share) / len(self.variables)
            progress(f"training a network for {self.layout.variables[variable]}", done)

        if not (self.series and trial.is_worth_trying(self.layout, table, errors)):
            return None
        return trial.tried(self.series, variable, samples.inputs, self._remainder(samples, variable), table, report)

    def _calibrate_modes(self, samples: Samples[Tensor], variable: int, space: Space) -> Tensor:
        remainder = self._remainder(samples, variable)
        if self.series:
            self.series.choose_interpolation(variable, remainder.unflatten(1, self.native))
        return self.variables[variable].modes.calibrate(remainder, space.weights)

    def held_out(self, data: Samples[Tensor]) -> Iterator[HeldOut] | None:
        prepared, self._prepared = self._prepared, None
        return prepared.held_out(data, self.folds) if prepared and len(prepared.tables[0].points) > 1 else None

    def expected_error(self, inputs: Inputs) -> Float[Tensor, "batch variables"]:
        return self._doubted(inputs)[2]

    def _doubted(self, inputs: Inputs) -> tuple[Tensor, list[list[Query]], Tensor]:
        """Return the features, each variable's queries, and the errors to expect."""
        points, unseen = self.features.with_unseen(inputs)
        queries = [variable.queries(points) for variable in self.variables]
        errors = torch.stack(list(map(Variable.expected_error, self.variables, queries, repeat(unseen))), 1)
        return points, queries, errors.to(next(iter(inputs.values())).dtype)

    def suggest(self, inputs: Inputs, count: int) -> list[int]:
        pairs = ((posterior, each.spread) for each in self.variables for posterior in each.posteriors)
        posteriors, spreads = zip(*pairs, strict=True)
        return design.suggest(posteriors, spreads, *self.features.of_many(inputs), count)

    def choices(self) -> list[str]:
        pairs = enumerate(self.variables)
        sides = [self.series.known_sides(at) if self.series and not each.latent.used else [] for at, each in pairs]
        series = [f", plus a series for the known values on the {' and '.join(each)}" * bool(each) for each in sides]
        return [
            variable.describe(self.features.extras) + more
            for variable, more in zip(self.variables, series, strict=True)
        ]

    def parameter_count(self) -> int:
        return sum(values.numel() for values in self.state_dict().values())

    def _remainder(self, samples: Samples[Tensor], variable: int) -> Tensor:
        """Return a copy of one variable's fields, less their series."""
        field = samples.field[:, variable].clone(memory_format=torch.contiguous_format)
        for rows in few_at_a_time(len(field), field) if self.series else ():
            inputs = {name: values[rows] for name, values in samples.inputs.items()}
            field[rows] -= cast(BoundarySeries, self.series)(inputs, self.native, [variable]).get(variable, 0)
        return field.flatten(1)
