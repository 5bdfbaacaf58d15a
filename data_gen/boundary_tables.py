"""What the rows and columns of a boundary table mean.

A row is one function, node by node. A table is read by columns instead only where it says so: it has a single column,
or its header names a coordinate, an input or a side. Numbers that could be either values or a header are refused.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from data_gen import limits
from data_gen.errors import UserError
from data_gen.grid import SIDES, Layout
from data_gen.point_grid import AXES, arrange, is_even, spans
from data_gen.tables import Table
from data_gen.tables.table import matching

_COUNTERS = ("", "#", "sample", "index", "id", "case", "run", "row", "node", "no", "no.", "i", "unnamed: 0")


def by_side(table: Table, layout: Layout) -> dict[str, Table]:
    """One table for each side that names a column or a row."""
    table = _upright(table, layout)
    columns = {side: column for side in layout.sides if (column := table.column(side)) is not None}
    shared = [column for name in (*AXES, "sample") if (column := table.column(name)) is not None]
    return {side: table.select([*shared, column]) for side, column in columns.items()}


def side_values(table: Table, side: str, layout: Layout) -> np.ndarray:
    """A table's values on one side, in one of the shapes that an array may have."""
    table.require_finite()
    table = _upright(table, layout)
    along = {AXES[axis]: span for axis, span in enumerate(layout.extent) if axis != SIDES[side][0]}
    if len(along) == 1:
        table = _with_position_named(table, *next(iter(along.items())))
    if all(table.column(axis) is not None for axis in along):
        return _from_points(table, along, layout)
    table = _without_counter(table)
    if len(along) == 1 and (columns := _input_columns(table, layout)):
        return table.values[:, columns].T[None]
    if len(along) == 1 and table.values.shape[1] == 1:
        return table.values.T
    _require_only_values(table, along)
    return table.values[:, _node_order(table)]


def _upright(table: Table, layout: Layout) -> Table:
    """Rows that are labelled y, u, left and so on, turned into columns with those names."""
    if not any(len(matching(name, table.labels)) == 1 for name in (*AXES, *layout.inputs, *layout.sides)):
        return table
    table.require_finite()
    return Table(table.source, table.values.T, [table.lines[0]] * table.values.shape[1], (table.labels,))


def _with_position_named(table: Table, axis: str, span: tuple[float, float]) -> Table:
    """A narrow table whose first column runs along the side holds positions there, whatever it calls them."""
    rows, width = table.values.shape
    if table.column(axis) is not None or not 1 < width < limits.MIN_NODES <= rows:
        return table
    if not _are_positions(table.values[:, 0], span):
        return table
    names = table.headings[0][1:] if table.headings else ("",) * (width - 1)
    return replace(table, headings=((axis, *names),))


def _are_positions(values: np.ndarray, span: tuple[float, float]) -> bool:
    steps = np.diff(values)
    return len(values) >= limits.MIN_NODES and (all(steps > 0) or all(steps < 0)) and spans(np.sort(values), span)


def _counts(values: np.ndarray) -> bool:
    return values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _input_columns(table: Table, layout: Layout) -> list[int]:
    columns = [column for name in layout.inputs if (column := table.column(name)) is not None]
    return columns if len(columns) == len(layout.inputs) else []


def _from_points(table: Table, along: dict[str, tuple[float, float]], layout: Layout) -> np.ndarray:
    """One point a row. Without columns named after the inputs, every other column is a sample."""
    keys = [name for name in ("sample", *along) if table.column(name) is not None]
    known = {column for name in (*AXES, *_COUNTERS[1:]) for column in table.find(name)}
    others = [c for c in range(table.values.shape[1]) if c not in known and (c or table.headings[0][0])]
    columns = _input_columns(table, layout) or (others if len(layout.inputs) == 1 else [])
    if not columns:
        raise UserError(f"{table.source} needs a column for each input. Name them: {', '.join(layout.inputs)}.")
    points = table.values[:, [table.find(name)[0] for name in keys]]
    nodes, values = arrange(points, table.values[:, columns], keys, table.source)
    for (axis, span), positions in zip(along.items(), nodes[-len(along) :], strict=True):
        if not spans(positions, span):
            raise UserError(
                f"{table.source}: {axis} runs from {positions[0]:g} to {positions[-1]:g}, but the side runs from "
                f"{span[0]:g} to {span[1]:g}. Give values along the whole side, in its units."
            )
        if not is_even(positions):
            raise UserError(f"{table.source}: {axis} is not evenly spaced. Give values at evenly spaced nodes.")
    grid = values.shape[-len(along) :]
    return np.moveaxis(values.reshape(len(columns), -1, *grid), 0, 1).reshape(-1, len(layout.inputs), *grid)


def _without_counter(table: Table) -> Table:
    """Drops a first column that the header shows to be the rows' numbers."""
    width = table.values.shape[1]
    if not table.headings or width == 1:
        return table
    stems = _stems(table)
    counter = any(heading[0].casefold() in _COUNTERS for heading in table.headings)
    if counter or (stems[0] not in stems[1:] and len(set(stems)) == 2 and _counts(table.values[:, 0])):
        if width < limits.MIN_NODES and len(np.unique(table.values[:, 0])) < len(table.values):
            raise UserError(f"{table.source} lists several samples one below another. Add a column of coordinates.")
        return table.select(range(1, width))
    return table


def _stems(table: Table) -> list[str]:
    return [re.sub(r"[-+−\d.,]", "", name) for name in table.headings[0]]


def _node_order(table: Table) -> np.ndarray:
    """Columns that are numbered or placed by their names, as g0, g1, ... or y=-1, y=-0.5, ..., go in that order."""
    names = table.headings[0] if table.headings and len(set(_stems(table))) == 1 else ()
    found = [re.findall(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?", name) for name in names]
    places = np.array([float(numbers[0]) for numbers in found if len(numbers) == 1])
    if len(np.unique(places)) < table.values.shape[1]:
        return np.arange(table.values.shape[1])
    if not is_even(np.sort(places)):
        raise UserError(f"{table.source}: the nodes in the header are not evenly spaced. Give evenly spaced nodes.")
    return np.argsort(places)


def _smooth(values: np.ndarray) -> bool:
    """Whether the rows are smooth functions that run on into the first column."""
    bend, size = np.abs(np.diff(values, 2)), np.ptp(values)
    return bool(bend.max() <= 0.25 * size and bend[:, 0].max() <= 2 * bend[:, 1:].max() + 1e-9 * size)


def _require_only_values(table: Table, along: dict[str, tuple[float, float]]) -> None:
    """Refuse a table of rows in which a row or column may well be something other than values."""
    values, (axis, span) = table.values, list(along.items())[-1]
    rows, width = values.shape
    fractional = bool(np.any(values[1:, 1:] % 1))
    if width < limits.MIN_NODES:
        doubt = f"rows of {width} values are too short to be functions. Name the columns, as in {','.join(along)},u"
    elif len(along) == 2 and width > 4 * rows and (width**0.5).is_integer():
        doubt = "its rows could be whole faces or lines of one face. Save an .npy of shape (samples, ny, nz)"
    elif table.headings:
        (_, count), *odd = Counter(stems := _stems(table)).most_common()
        if count < limits.MIN_NODES or len(odd) != 1 or odd[0][1] > 1 or odd[0][0] not in (stems[0], stems[-1]):
            return
        doubt = (
            f"the column '{table.headings[0][stems.index(odd[0][0])]}' is not named like the nodes. Remove or rename it"
        )
    elif rows > 1 and (
        (_counts(values[0]) and fractional) or _are_positions(values[0], span) and is_even(np.sort(values[0]))
    ):
        doubt = (
            f"line {table.lines[0]} could be a function, or a header of node numbers or positions. "
            "Start it with # if it is a header, or else put a row of column names above it"
        )
    elif rows > 2 and not _smooth(values) and (_counts(values[:, 0]) or _are_positions(values[:, 0], span)):
        doubt = (
            "the first column could be values, or row numbers or positions. Add a header that calls it "
            f"sample or {axis}, or that names every column alike (g0,g1,...)"
        )
    else:
        return
    raise UserError(f"{table.source} is ambiguous: {doubt}.")
