"""HDF5 and MATLAB files. A MATLAB array has the axes that MATLAB shows, although v7.3 stores them in reverse."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import h5py

from data_gen import limits
from data_gen.errors import UserError
from data_gen.grid import Shape
from data_gen.importing.stored import Arrays, StoredArray, sliced


@contextmanager
def open_hdf5(path: Path) -> Iterator[Arrays]:
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit_links(names.append)
        yield {name: partial(_dataset, file, name) for name in names if isinstance(file.get(name), h5py.Dataset)}


def _dataset(file: h5py.File, name: str) -> StoredArray:
    array = sliced(file[name])
    from_matlab = "MATLAB_class" in file[name].attrs or Path(file.filename).suffix.lower() == ".mat"
    return array.transposed() if from_matlab else array


@contextmanager
def open_matlab5(path: Path) -> Iterator[Arrays]:
    """This format cannot be read in parts; MATLAB keeps its arrays under 2 GB."""
    import scipy.io

    @cache
    def array(name: str, shape: Shape) -> StoredArray:
        limits.require_memory(16 * math.prod(shape), f"reading '{name}' from {path}", "Save it with -v7.3.")
        return sliced(scipy.io.loadmat(path, variable_names=[name])[name])

    try:
        listing = scipy.io.whosmat(path)
    except (scipy.io.matlab.MatReadError, IndexError, TypeError, NotImplementedError):
        raise UserError(f"cannot read {path}: it is not a complete MATLAB file. Save it again.") from None
    yield {name: partial(array, name, shape) for name, shape, kind in listing if kind != "sparse"}
