"""Reading a user's boundary values: `FILE` or `SIDE=FILE`, as .npy, .npz or a table.

Values are at evenly spaced nodes of a side, from its low end to its high end, both included.
"""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from data_gen import limits
from data_gen.array_checks import first_non_finite, reading, require_real
from data_gen.boundary_tables import by_side, side_values
from data_gen.errors import UserError, suggestion
from data_gen.grid import SIDES, Layout
from data_gen.tables import read_table


def read_boundary(files: Sequence[str], layout: Layout) -> dict[str, np.ndarray]:
    """Each of the layout's sides as float64 (samples, inputs, *side_shape)."""
    found: dict[str, np.ndarray] = {}
    for named, path in map(split_argument, files):
        if named is not None and named not in layout.sides:
            raise UserError(f"'{named}' is not a side that takes input here. {suggestion(named, layout.sides)}")
        with reading(path):
            for side, values in _read(path, named, layout):
                if side in found:
                    raise UserError(f"the {side} side is given twice. Put all its functions into one file.")
                found[side] = checked_side(values, layout, str(path))
    if missing := [side for side in layout.sides if side not in found]:
        raise UserError(f"no values for: {', '.join(missing)}. Add --boundary {missing[0]}=FILE.")
    if len({len(values) for values in found.values()}) > 1:
        counts = ", ".join(f"{side} has {len(values)}" for side, values in found.items())
        raise UserError(f"the sides differ in their number of samples: {counts}. Give each the same number.")
    return {side: found[side] for side in layout.sides}


def split_argument(argument: str) -> tuple[str | None, Path]:
    """The side, if one is named, and the file. A file's own name may contain `=`."""
    side, equals, file = argument.partition("=")
    if equals and side.isalpha() and not Path(argument).exists():
        return side.lower(), Path(file).expanduser()
    return None, Path(argument).expanduser()


def _read(path: Path, side: str | None, layout: Layout) -> Iterator[tuple[str, np.ndarray]]:
    if path.suffix.lower() == ".npy":
        yield _only_side(path, side, layout), np.lib.format.open_memmap(path, mode="r")
    elif path.suffix.lower() == ".npz":
        yield from _read_archive(path, side, layout)
    else:
        table = read_table(path)
        parts = by_side(table, layout)
        if side or not parts:
            side = _only_side(path, side, layout)
            parts = {side: parts.get(side, table)}
        yield from ((name, side_values(part, name, layout)) for name, part in parts.items())


def _read_archive(path: Path, side: str | None, layout: Layout) -> Iterator[tuple[str, np.ndarray]]:
    with zipfile.ZipFile(path) as archive:
        limits.require_memory(2 * sum(entry.file_size for entry in archive.infolist()), f"reading {path}", "Split it.")
    with np.load(path, allow_pickle=False) as arrays:
        if named := [name for name in ([side] if side else layout.sides) if name in arrays]:
            yield from ((name, arrays[name]) for name in named)
        elif len(arrays) == 1 and arrays.files[0] not in SIDES:
            yield _only_side(path, side, layout), arrays[arrays.files[0]]
        else:
            held = ", ".join(arrays) or "nothing"
            raise UserError(f"{path} holds {held}. Name its arrays after the sides: {', '.join(layout.sides)}.")


def _only_side(path: Path, side: str | None, layout: Layout) -> str:
    if side is None and len(layout.sides) > 1:
        example = " ".join(f"--boundary {name}=FILE" for name in layout.sides)
        raise UserError(f"{path} does not say which side it is for. Write {example}, or name the sides in the file.")
    return side or layout.sides[0]


def checked_side(values: np.ndarray, layout: Layout, where: str) -> np.ndarray:
    """Values on one side as float64 (samples, inputs, *side_shape). One sample, or one input, needs no axis."""
    require_real(values.dtype, where)
    axes, inputs = layout.ndim - 1, len(layout.inputs)
    if (axes, inputs) == (1, 1) and values.shape[1:] == (1,):
        values = values.T
    leading, nodes = values.shape[:-axes], values.shape[-axes:]
    if len(nodes) < axes or len(leading) > 2 or ((inputs > 1 or len(leading) == 2) and leading[-1:] != (inputs,)):
        expected = ", ".join(["samples", *[str(inputs)] * (inputs > 1), *["nodes"] * axes])
        raise UserError(
            f"{where} has shape {values.shape}, but the input ({', '.join(layout.inputs)}) needs ({expected})."
            + " In a table, give each input a column with its name." * (inputs > 1)
        )
    if min(nodes) < limits.MIN_NODES or max(nodes) > limits.MAX_NODES or not values.size:
        raise UserError(
            f"{where} has shape {values.shape}. Give one function a row, each with {limits.MIN_NODES} to "
            f"{limits.MAX_NODES:,} nodes along an axis."
        )
    limits.require_memory(8 * values.size, f"reading {where}", "Split it.")
    values = np.array(values, np.float64, order="C").reshape(-1, inputs, *nodes)
    if fault := first_non_finite(values):
        (sample, _, *node), kind = fault
        raise UserError(
            f"{where}: sample {sample} is {kind} at node {node} (counted from 0). Give a finite number there."
        )
    return values
