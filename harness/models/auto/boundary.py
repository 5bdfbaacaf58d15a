"""The part of each variable that follows from its known boundary values, as `modal_lpfno`'s series, on any grid.

The regression fits only what this leaves. That remainder is smooth and vanishes on the known sides, so it can be
interpolated to another grid, where the series is summed anew from that grid's own boundary values.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import torch
from jaxtyping import Float
from torch import Tensor, nn

from data_gen.common.limits import MIN_NODES
from data_gen.grid import Kind, Layout, Shape
from harness.layers import side_channels
from harness.layers.constants import constant, lasting
from harness.layers.interpolation import between_grids, interpolated
from harness.layers.separable import along
from harness.models.base import Inputs
from harness.models.modal import bases, inputs
from harness.models.modal.extension import Extension, OnGrid

TRIED_VALUES, TRIED_LINES = 2**16, 2048
LIMITED = 0  # in place of a degree: the interpolation that does not ring at kinks
HANDICAPS = {LIMITED: 1.0, 5: 0.8, 7: 0.65}  # by degree; a higher one gains more from the full grid
FEWEST_FOR_DEGREE_7 = 29  # nodes along each axis


class Tables(NamedTuple):
    """What one variable needs on one grid."""

    series: OnGrid
    onto_native: OnGrid  # the series on the training grid, from this grid's boundary values
    known: bool  # whether it has a known side, without which its series is zero
    interpolation: Callable[[Tensor], Tensor]  # of the remainder, from the training grid


class BoundarySeries(nn.Module):
    degrees: Tensor  # for each variable, of the splines that interpolate its remainder
    jumps: Tensor  # for each side, whether its ends belong to the next side

    def __init__(self, layout: Layout, native: Shape) -> None:
        super().__init__()
        self.layout, self.like, self.native = layout, side_channels.with_like_sides(layout), native
        extensions = [Extension(self.like, native) for _ in layout.variables]
        self.extensions = cast(list[Extension], nn.ModuleList(extensions))
        self.register_buffer("jumps", torch.zeros(len(self.like.sides), dtype=torch.bool))
        self.register_buffer("degrees", torch.full((len(extensions),), LIMITED))
        self.highest_degree = 7 if min(native) >= FEWEST_FOR_DEGREE_7 else 5
        self._tables: dict[Hashable, list[Tables]] = {}
        self.register_load_state_dict_pre_hook(BoundarySeries._forget_tables)

    def _forget_tables(self, *_: Any) -> None:
        self._tables.clear()

    def calibrate(self, given: Inputs, field: Float[Tensor, "samples variables *grid"]) -> None:
        sides = side_channels.on_like_sides(given, self.layout, self.like, self.native)
        self.jumps.copy_(torch.tensor([inputs.jumps_at_ends(sides[name]) for name in self.like.sides]))
        for variable, extension in enumerate(self.extensions):
            extension.calibrate(self._read(given, self.native), field[:, variable])
        self._forget_tables()

    def known_sides(self, variable: int) -> list[str]:
        return [name for name, side in self.extensions[variable].sides.items() if side.varies]

    def forward(self, given: Inputs, shape: Shape, variables: list[int]) -> dict[int, Tensor]:
        """Return the series of those variables that have one. One that does not vary has no batch axis."""
        tables, extensions = self._tables_on(shape, next(iter(given.values()))), self.extensions
        sides = self._read(given, shape) if any(tables[each].series.series for each in variables) else None
        return {each: extensions[each](sides, tables[each].series) for each in variables if tables[each].known}

    def choose_interpolation(self, variable: int, remainder: Float[Tensor, "samples *grid"]) -> None:
        """Take the one that best restores some of the grid's lines from every other node."""
        errors, tried = dict.fromkeys(HANDICAPS, 0.0), remainder[: max(4, TRIED_VALUES // remainder[0].numel())]
        for axis, size in enumerate(self.native):
            if (half := (size + 1) // 2) >= MIN_NODES:
                lines = tried.movedim(1 + axis, -1).flatten(0, -2)
                lines = lines[:: 1 + (len(lines) - 1) // TRIED_LINES, : 2 * half - 1].double()
                for degree, handicap in HANDICAPS.items():
                    restored = _interpolation((half,), (2 * half - 1,), degree)(lines[:, ::2])
                    errors[degree] += handicap**2 * float((restored - lines).square().mean())
        self.degrees[variable] = min((each for each in errors if each <= self.highest_degree), key=errors.__getitem__)
        self._forget_tables()

    def remainders_on(
        self, shape: Shape, remainders: list[Tensor], given: Inputs, at_native: Inputs, variables: list[int]
    ) -> list[Tensor]:
        """Return the remainders on another grid. Those of `variables` go with a series.

        A remainder also makes up for what the training grid's series misses between the nodes of a side. That part is
        rough, and the other grid's series has no need of it, so it is taken out first.
        """
        like, found = next(iter(given.values())), list(remainders)
        own, tables = self._tables_on(self.native, like), self._tables_on(shape, like)
        coarse = self._read(at_native, self.native)
        fine = replace(coarse, smooth=self._read(given, shape).smooth)
        for each in (each for each in variables if tables[each].series.series):
            extension = self.extensions[each]
            found[each] = found[each] + (
                extension(coarse, own[each].series) - extension(fine, tables[each].onto_native)
            )
        return [table.interpolation(each) for table, each in zip(tables, found, strict=True)]

    def _tables_on(self, shape: Shape, like: Tensor) -> list[Tables]:
        if (key := (shape, like.device, like.dtype)) not in self._tables:
            with lasting(), torch.no_grad():
                plain = torch.empty(0, dtype=like.dtype, device=like.device)
                self._tables[key] = [self._make_tables(each, shape, plain) for each in range(len(self.extensions))]
        return self._tables[key]

    def _make_tables(self, variable: int, shape: Shape, like: Tensor) -> Tables:
        extension = self.extensions[variable]
        interpolation = _interpolation(self.native, shape, int(self.degrees[variable]))
        onto_native = extension.on_grid(self.native, like)
        series = {name: each.reading(shape, extension.known) for name, each in onto_native.series.items()}
        return Tables(
            extension.on_grid(shape, like),
            replace(onto_native, series=series),
            any(map(any, extension.known)),
            interpolation,
        )

    def _read(self, given: Inputs, shape: Shape) -> inputs.Inputs:
        sides = side_channels.on_like_sides(given, self.layout, self.like, shape)
        own = {name: sides[name] for name in self.like.sides}
        smooth = {name: inputs.without_jumps(own[name], self.jumps[index]) for index, name in enumerate(own)}
        return inputs.Inputs(own, smooth, next(iter(given.values())).flatten(1)[:, :0])

    def on_native_nodes(self, given: Inputs) -> Inputs:
        """Return inputs from another grid as the training grid would have had them."""
        found = dict(given)
        for each in self.layout.named_inputs:
            values, nodes = given[each.name], self.layout.nodes_of(each, self.native)
            if each.kind is Kind.BOUNDARY:
                smooth = inputs.without_jumps(values, self.jumps[self.like.sides.index(each.name)])
                ends = [constant(values, bases.ends, *sizes) for sizes in _sizes(values, nodes)]
                found[each.name] = _splines(smooth, nodes, self.highest_degree) + along(values - smooth, ends)
            elif each.kind is Kind.INTERIOR:
                found[each.name] = _splines(values, nodes, self.highest_degree)
        return found


def _splines(values: Tensor, shape: Shape, degree: int) -> Tensor:
    """Return the last axes on another grid. An axis with few nodes gets a degree of at most 5."""
    sizes = [(old, new, degree if old > 2 * degree else min(degree, 5)) for old, new in _sizes(values, shape)]
    return along(values, [constant(values, bases.interpolation, *each) for each in sizes])


def _interpolation(old: Shape, new: Shape, degree: int) -> Callable[[Tensor], Tensor]:
    if degree == LIMITED:
        return partial(interpolated, between_grids(old, new))
    return partial(_splines, shape=new, degree=degree)


def _sizes(values: Tensor, shape: Shape) -> list[tuple[int, int]]:
    return list(zip(map(int, values.shape[-len(shape) :]), shape, strict=True))
