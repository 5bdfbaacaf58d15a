"""Format 2: a dataset on a mesh with every kind of input, a sweep on it, and models with their error bars."""

import shutil

import numpy as np
import pytest

import harness
from data_gen.datasets.dataset import Dataset
from harness.planning import sweep_file
from reports.analysis.results import read_results, tidy
from tests.support import record, run_here

FORMAT = 2


def assert_as_stored(stored, name, surrogate, **inputs):
    expected = np.load(stored / "predictions.npz")
    field, low, high = expected[name]
    np.testing.assert_allclose(surrogate.predict(**inputs), field, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(surrogate.interval(**inputs), [low, high], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(surrogate.accuracy.nrmse, expected[f"{name}_accuracy"], rtol=1e-6)


def test_the_dataset(stored):
    dataset, expected = Dataset.open(stored / "dataset"), np.load(stored / "arrays.npz")
    samples, mesh = dataset.read(), dataset.layout.mesh
    np.testing.assert_array_equal(mesh.points, expected["points"])
    np.testing.assert_array_equal(mesh.cells.nodes, expected["cells"].ravel())
    np.testing.assert_array_equal(samples.field, np.stack([expected["T"], expected["flux"]], 1))
    np.testing.assert_array_equal(samples.boundary["left"][:, 0], expected["T"][:, mesh.points[:, 0] == 0])
    np.testing.assert_array_equal(samples.parameters["k"].ravel(), expected["k"])
    np.testing.assert_array_equal(samples.interior["source"][:, 0], expected["source"])


@pytest.mark.parametrize("name", ["auto", "gp", "pod_rbf", "ridge", "mean_field", "deeponet"])
def test_the_models_on_the_mesh(stored, name):
    (folder,), two = (stored / "results/stored/models").glob(f"{name}-*"), Dataset.open(stored / "dataset").read()[:2]
    inputs = {"boundary": two.boundary, "parameters": two.parameters, "interior": two.interior}
    assert_as_stored(stored, name, harness.load(folder), **inputs, points=[(0.1, 0.2), (0.9, 0.8)])


@pytest.mark.parametrize("name", ["grid_auto", "grid_ridge", "grid_modal_lpfno"])
def test_the_models_on_a_grid(stored, name):
    boundary = np.load(stored / "predictions.npz")["g"]
    assert_as_stored(stored, name, harness.load(stored / "models" / name), boundary=boundary, resolution="11x14")


def test_a_model_with_latent_fields(stored):
    surrogate, values = harness.load(stored / "models/magnitude"), np.load(stored / "predictions.npz")["h"]
    assert "latent" in surrogate.accuracy.choice.item()
    assert_as_stored(stored, "magnitude", surrogate, parameters=dict(zip("abc", values.T, strict=True)))


def test_a_model_of_a_moving_shape(stored):
    surrogate, points = harness.load(stored / "models/moving"), np.load(stored / "predictions.npz")["points"]
    assert_as_stored(stored, "moving", surrogate, mesh=harness.Mesh(points, surrogate.mesh.cells))


def test_the_results(stored):
    def scores(rows):
        return [(row.model, row.metric, row.value, row.status) for row in rows]

    found = scores(tidy(record(stored / "results", "stored")))
    assert len(found) > 60 and found == scores(read_results(stored / "results.csv"))


def test_the_stored_sweep_refits_only_the_model_whose_revision_has_risen(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "copy")
    values, weights = sweep_file.read(folder / "sweep.yaml"), set(folder.rglob("*/model/*"))
    assert [name.partition("-")[0] for name in run_here(values, folder / "results", folder)] == ["auto"]
    assert weights and weights < set(folder.rglob("*/model/*"))
    assert not run_here(values, folder / "results", folder)
