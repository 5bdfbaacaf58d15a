"""`liftbench predict`: a saved model's field for inputs from files."""

import math
import sys
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from data_gen.common.command import run, without_garbage_collection
from data_gen.common.errors import UserError
from harness.commands import options

_WARNINGS_SHOWN = 5
_WORTH_KERNELS = 2**24  # nodes in all; fewer do not win back the time that the kernels take to load


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise BadParameter(f"'{text}' is not a share. Write --interval 0.9, or --interval 90%.") from None


def predict(
    model: options.Model,
    boundary: options.BoundaryFiles = None,
    *,
    output: Annotated[Path, Option(metavar="FILE", help="Ends in .npy, .csv, .vtu, .vtk or .png.")],
    resolution: Annotated[
        str | None, Option(metavar="N|NXxNY", help="The output grid; by default, that of the inputs.")
    ] = None,
    parameters: options.Parameters = None,
    interior: options.InteriorFiles = None,
    mesh: options.MeshFile = None,
    inputs: options.InputArchive = None,
    points: Annotated[
        Path | None, Option(metavar="FILE", help="Predict at these points: a table of x, y[, z].")
    ] = None,
    interval: Annotated[
        float | None,
        Option(metavar="0.9", parser=_share, help="Also write bounds that hold this share of the true values."),
    ] = None,
    allow_plugin: options.AllowPlugin = False,
) -> None:
    """Predict the field for your own inputs: on the model's nodes, on the mesh that you give, or at points."""
    if interval is not None and not 0 < interval < 1:
        raise UserError(f"--interval is {interval:g}. Give a share between 0 and 1, such as 0.9 for 90%.")
    from data_gen.files.field_files import check_output, write_field
    from data_gen.files.input_files import InputFiles
    from data_gen.files.point_files import read_points
    from data_gen.geometry.shapes import format_resolution

    files = InputFiles(boundary or (), parameters or (), interior or (), mesh, inputs)
    check_output(output, inputs=[*files.paths, str(points or "")])
    from harness.surrogate.answers import field_with_bounds
    from harness.surrogate.loading import load

    surrogate = load(model, allow_plugin=allow_plugin)
    layout = surrogate.layout
    given = files.read(layout, surrogate.native, resolution)
    probes = read_points(points.expanduser(), layout.ndim, layout.plane) if points else None
    check_output(output, given.count)
    surrogate.use_kernels = given.count * math.prod(given.shape) >= _WORTH_KERNELS
    _warn(surrogate.unfamiliar(**given.arguments))
    field, layout = field_with_bounds(surrogate, given, interval, resolution, probes)
    write_field(output, field, layout, given.mesh if probes is None else probes)
    nodes = "nodes" if probes is None else "points"
    place = f"resolution {format_resolution(field.shape[2:])}" if field.ndim > 3 else f"{field.shape[2]:,} {nodes}"
    taken = f", with {', '.join(given.from_mesh_file)} from {mesh}" * bool(given.from_mesh_file)
    variables, count = ", ".join(layout.variables), given.count
    print(f"Wrote {output}: {variables} for {count:,} sample{'s' * (count > 1)} at {place}{taken}.")


def _warn(reasons: dict[int, str]) -> None:
    for sample, reason in list(reasons.items())[:_WARNINGS_SHOWN]:
        print(f"warning: sample {sample} is far outside the training inputs: {reason}.", file=sys.stderr)
    if len(reasons) > _WARNINGS_SHOWN:
        print(f"warning: so are {len(reasons) - _WARNINGS_SHOWN:,} more samples.", file=sys.stderr)


if __name__ == "__main__":
    with without_garbage_collection():
        run(predict)
