"""What a sweep stores, and what it does again. The jobs run in this process; tests/scenarios has real clusters."""

import errno
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import harness
from data_gen.common import plugins
from data_gen.common.errors import StorageError, UserError
from data_gen.common.storage import Location
from harness.execution.run import execute
from harness.jobs import worker
from harness.results.lock import claimed
from harness.results.records import Cell
from tests.support import (
    PLUGINS,
    SMALL_LPFNO,
    assert_tidy,
    mlflow_runs,
    record,
    run_here,
    scores,
    state_of,
    sweep,
    work_here,
)

TWO = sweep(models={"net": SMALL_LPFNO | {"training": {"epochs": 3}}, "ridge": {}})


def with_net(label="net", **changes):
    return TWO | {"models": {label: TWO["models"]["net"] | changes, "ridge": {}}}


def test_mlflow_holds_settings_curves_scores_timings_versions_and_the_model(home, monkeypatch):
    monkeypatch.setenv("MLFLOW_RUN_ID", "0" * 32)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "another")
    run_here(TWO, home)
    assert_tidy(home, children=2)
    client, runs = mlflow_runs(home)
    (net,) = [run for run in runs if run.info.run_name == "net-r12-s0"]
    assert net.data.params.items() >= {"model": "lpfno", "modes": "4", "training.epochs": "3", "seed": "0"}.items()
    assert {"train_loss", "train_seconds", "inference_seconds/12", "rel_h1/ood_polynomial/9x14"} <= set(
        net.data.metrics
    )
    assert net.data.metrics["Error at 12"] == net.data.metrics["nrmse/in_distribution/12"]
    assert {"torch", "ray", "liftbench", "hardware"} <= set(net.data.tags)
    assert "model/model.json" in [file.path for file in client.list_artifacts(net.info.run_id, "model")]


def test_a_named_model_reproduces_its_row(home):
    run_here(TWO, home)
    samples = state_of(TWO, home).plan.source.make("ood_gaussian", (9, 14), 0, 4)
    prediction = harness.load(home / "small/models/net-r12-s0").predict(samples.boundary, "9x14")
    errors = [np.linalg.norm(p - u) / np.linalg.norm(u) for p, u in zip(prediction, samples.field, strict=True)]
    job, cell = record(home).jobs[0], Cell("ood_gaussian", "9x14")
    assert job.scores[cell]["rel_l2"] == pytest.approx(np.mean(errors), rel=1e-6)
    misses = prediction - samples.field.astype(float)
    errors = np.sqrt(np.square(misses).mean((1, 2, 3)))
    spread = np.sqrt(samples.field.astype(float).var(0).mean())
    expected = {"nrmse": errors.mean() / spread, "rmse:u": errors.mean(), "largest_error:u": abs(misses).max()}
    assert {name: job.scores[cell][name] for name in expected} == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(
        job.details().examples[cell]["worst"].prediction, prediction[np.argmax(errors)], atol=1e-5
    )


def test_a_changed_job_is_replaced_in_the_table_and_kept_in_the_store(home):
    run_here(TWO, home)
    before = scores(home)
    assert run_here(TWO, home) == []
    assert run_here(with_net(modes=3), home) == ["net-r12-s0"]
    assert [scores(home)[key] == before[key] for key in before] == [False, True]
    assert harness.load(home / "small/models/net-r12-s0").architecture.options["modes"] == 3
    assert sorted(run.data.tags.get("liftbench.current", "") for run in mlflow_runs(home)[1]) == [
        "",
        "false",
        "true",
        "true",
    ]
    assert run_here(TWO, home) == []
    assert scores(home) == before
    assert_tidy(home, children=3)


def test_labels_and_workers_rerun_nothing(home):
    run_here(TWO, home)
    assert run_here(with_net("<b>new</b>") | {"resources": {"workers": 2}}, home) == []
    assert [job.label for job in record(home).jobs] == ["<b>new</b>", "ridge"]
    assert sorted(path.name for path in (home / "small/models").iterdir()) == ["_b_new__b_-r12-s0", "ridge-r12-s0"]
    assert_tidy(home, children=2)


def test_a_sweep_of_another_name_trains_nothing_again_and_stores_no_second_model(home):
    run_here(TWO, home)
    assert run_here(with_net("renamed") | {"name": "other"}, home) == []
    assert list(scores(home, "other").values()) == list(scores(home).values())
    weights = [file.stat().st_ino for file in home.rglob("*.safetensors")]
    assert (len(weights), len(set(weights))) == (14, 2)  # the training's, and each sweep's named one and two in MLflow
    shutil.rmtree(home / "small"), shutil.rmtree(home / "trainings")
    assert harness.load(home / "other/models/renamed-r12-s0").native == (12, 12)


def test_models_are_copied_where_the_file_system_has_no_hard_links(home, monkeypatch):
    def refuse(link, original):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    run_here(sweep(models=["ridge"]), home)
    assert [file.stat().st_nlink for file in home.rglob("*.safetensors")] == [1, 1, 1, 1]
    assert harness.load(home / "small/models/ridge-r12-s0").native == (12, 12)


def test_each_sample_count_has_its_model_its_row_and_the_coverage_of_its_error_bars(home, capsys):
    values = sweep(models=["pod_rbf"], data={"train_samples": [8, 22], "validation_samples": 9, "test_samples": 4})
    run_here(values, home)
    samples = state_of(values, home).plan.source.make("in_distribution", (12, 12), 0, 4)
    for job, count in zip(record(home).jobs, (22, 8), strict=True):
        low, high = harness.load(home / f"small/models/pod_rbf-r12-n{count}-s0").interval(samples.boundary)
        assert job.train_samples == count
        assert job.coverage == pytest.approx(np.mean((low <= samples.field) & (samples.field <= high)))
    assert ["pod_rbf", "12", "8"] in [line.split()[:3] for line in capsys.readouterr().out.splitlines()]


def test_new_test_sets_reuse_the_trained_model(home):
    run_here(TWO, home)
    seconds = record(home).jobs[0].train_seconds
    run_here(TWO | {"test_resolutions": [20]}, home)
    job = record(home).jobs[0]
    assert job.train_seconds == seconds and {cell.resolution for cell in job.scores} == {"20"}


@pytest.mark.parametrize("pattern", ["trainings/*/model/*.safetensors", "trainings/*/*.npz", "trainings/*/*.json"])
def test_truncated_files_are_made_again(home, pattern):
    run_here(TWO, home)
    before = scores(home)
    for file in [*home.glob(pattern), *home.glob("datasets/*/*.arrow"), *home.glob("small/models/*/*.safetensors")]:
        file.write_bytes(file.read_bytes()[:100])
    assert len(run_here(TWO, home)) == 2
    assert scores(home) == before
    assert harness.load(home / "small/models/net-r12-s0").native == (12, 12)


def test_a_moved_folder_keeps_working(home, tmp_path):
    run_here(TWO, home)
    before = scores(home)
    moved = shutil.move(home, tmp_path / "other place ?#%20é")
    assert scores(moved) == before
    assert len(record(moved).jobs[0].details().curves["train_loss"]) == 3
    assert run_here(with_net(modes=3), moved) == ["net-r12-s0"]
    assert record(moved).jobs[0].details() and not home.exists()


def test_what_was_deleted_in_mlflow_is_said_to_be_and_is_brought_back(home):
    run_here(TWO, home)
    before, (client, runs) = scores(home), mlflow_runs(home)
    client.delete_run(next(run.info.run_id for run in runs if run.info.run_name == "net-r12-s0"))
    net, ridge = record(home).jobs
    assert (net.status, ridge.status) == ("deleted", "ok") and "deleted in MLflow" in net.cause
    assert run_here(TWO, home) == [] and scores(home) == before
    client.delete_experiment(runs[0].info.experiment_id)
    with pytest.raises(UserError, match="'small' was deleted in MLflow"):
        record(home)
    assert run_here(TWO, home) == [] and scores(home) == before


def test_the_same_sweep_twice_is_told_so(home):
    with claimed(Location.at(home / "small")), pytest.raises(UserError, match="already running"):
        execute(state_of(TWO, home), "")


def test_credentials_reach_no_output(home, monkeypatch, capsys):
    run_here(TWO, home)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "unknown://me:hunter2@127.0.0.1/store?token=hunter2")
    monkeypatch.setenv("LIFTBENCH_MLFLOW_PATIENCE", "0")
    with pytest.raises(UserError, match="the results are safe") as refusal:
        execute(state_of(TWO, home), "")
    printed = capsys.readouterr().out + str(refusal.value)
    assert "unknown://***@127.0.0.1" in printed and "hunter2" not in printed


def test_editing_a_plugin_reruns_its_jobs_alone(home, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run_with(gain):
        (tmp_path / "edited.py").write_text(
            (PLUGINS / "lab.py").read_text().replace("self.options.gain *", f"{gain} *")
        )
        sys.modules.pop("edited", None)  # as in a new process
        plugins.sources.cache_clear()
        return run_here(sweep(models={"own": {"type": "edited:Linear"}, "ridge": {}}), home, tmp_path)

    assert len(run_with(1)) == 2
    before = scores(home)
    assert run_with(1) == []
    assert run_with(2) == ["own-r12-s0"]
    assert [scores(home)[key] == before[key] for key in before] == [False, True]


def test_the_plugin_beside_the_sweep_wins_over_one_in_the_working_directory(tmp_path, monkeypatch):
    for folder in ("here", "beside"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "twice.py").write_text((PLUGINS / "lab.py").read_text())
    monkeypatch.syspath_prepend(tmp_path / "here")
    state_of(sweep(models={"own": {"type": "twice:Linear"}}), tmp_path, tmp_path / "beside")
    assert sys.modules.pop("twice").__file__ == str(tmp_path / "beside/twice.py")


def test_a_storage_error_is_never_a_jobs_outcome(home, monkeypatch):
    def stale_handle(path):
        raise OSError(errno.ESTALE, "Stale file handle")

    work_here(state_of(TWO, home))
    job = (state := state_of(with_net(modes=3), home)).pending[0]
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="Stale file handle"):
        patch.setattr(Path, "read_bytes", stale_handle)
        worker.run(job, state.store, torch.device("cpu"))
    assert not state.store.files(job).has_outcome()


def test_two_folders_with_one_sweep_name_stay_apart_in_a_shared_store(home, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home}/mlflow.db")
    for folder, label in ("mine", "a"), ("yours", "b"), ("mine", "a"):
        run_here(with_net(label), tmp_path / folder)
    assert [record(tmp_path / folder).jobs[0].label for folder in ("mine", "yours", "laptop")] == ["a", "b", "b"]
    assert len(mlflow_runs(home)[1]) == 6


@pytest.mark.parametrize("uri", ["./mlruns", "file:///tmp/mlruns"])
def test_a_tracking_uri_that_can_never_work_is_refused_at_once(home, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(UserError, match="is a folder"):
        execute(state_of(TWO, home), "")


@pytest.mark.parametrize("model", ["auto", "gp", "pod_rbf"])
def test_seeds_share_the_fit_of_a_model_that_ignores_them(home, model):
    assert run_here(sweep(models=[model], seeds=[3, 4]), home) == [f"{model}-r12-s3"]
    first, second = record(home).jobs
    assert (first.seed, second.seed) == (3, 4) and first.scores == second.scores != {}
    g = np.sin(np.arange(30)[:, None] * np.linspace(0, 1, 12) / 10)
    assert harness.load(home / f"small/models/{model}-r12-s4").predict(g).shape == (30, 12, 12)
    fits = [harness.fit(model, g, np.tanh(g[:, None] * g[..., None]), seed=seed) for seed in (3, 4)]
    np.testing.assert_array_equal(*(fit.predict(g) for fit in fits))
