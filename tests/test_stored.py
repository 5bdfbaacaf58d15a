"""What users stored with a release must open in every later one. Add a folder for each new format; change none."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from data_gen.dataset import Dataset
from reports.results import read_results, tidy
from tests.support import record

VERSIONS = sorted(Path(__file__).with_name("stored").glob("version*"))


@pytest.fixture(scope="module", params=VERSIONS, ids=lambda folder: folder.name)
def stored(request, tmp_path_factory):
    shutil.unpack_archive(request.param / "files.tar.xz", folder := tmp_path_factory.mktemp("stored"), filter="data")
    return folder


def test_the_dataset(stored):
    dataset, expected = Dataset.open(stored / "dataset"), np.load(stored / "arrays.npz")
    samples = dataset.read()
    assert (dataset.layout.sides, dataset.layout.extent) == (("left",), ((0, 2), (0, 1)))
    np.testing.assert_array_equal(samples.field[:, 0], expected["u"])
    np.testing.assert_array_equal(samples.boundary["left"][:, 0], expected["u"][:, 0])


@pytest.mark.parametrize("name", ["tencoder", "fno2d", "lpfno", "modal_lpfno", "deeponet", "ridge", "mean_field"])
def test_the_models_predict_what_they_did(stored, name):
    expected = np.load(stored / "predictions.npz")
    prediction = harness.load(stored / f"results/stored/models/{name}-r9x8-s0").predict(expected["g"], "11x14")
    np.testing.assert_allclose(prediction, expected[name], rtol=1e-4, atol=1e-5)


def test_the_results_and_their_report_table(stored):
    found = record(stored / "results", "stored")

    def scores(rows):
        return [(r.model, r.test_resolution, r.metric, r.value, r.status) for r in rows]

    assert scores(tidy(found)) == scores(read_results(stored / "results.csv"))
    assert [job.status for job in found.jobs] == ["ok"] * 7 and len(found.trials) == 2
    assert all(len(errors) == 3 for job in found.jobs for errors in job.details().errors.values())
