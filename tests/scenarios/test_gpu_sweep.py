import shutil

import pytest
import torch

from tests.support import command, record, run, run_here, sweep, write_sweep


@pytest.mark.gpu
def test_jobs_that_share_a_gpu_get_the_cpus_errors(home, tmp_path):
    values = sweep(models=["tencoder", "fno2d", "lpfno"], training={"epochs": 3, "batch_size": 8})
    run_here(values, reference := shutil.copytree(home, tmp_path / "reference"))
    run(command("harness.sweep", write_sweep(tmp_path, values), "--out", home))
    for on_gpu, on_cpu in zip(record(home).jobs, record(reference).jobs, strict=True):
        assert on_gpu.hardware == torch.cuda.get_device_name()
        for cell, errors in on_cpu.scores.items():
            assert on_gpu.scores[cell]["rel_l2"] == pytest.approx(errors["rel_l2"], rel=1e-3)
