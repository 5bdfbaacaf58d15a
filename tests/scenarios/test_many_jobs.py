import csv
import time

import pytest

from tests.support import command, run, started, sweep, write_sweep


@pytest.mark.long
def test_1200_jobs_complete_in_flat_memory_and_are_all_reported(home, tmp_path):
    models = {"net": {"type": "lab:Linear", "training": {"epochs": 1}}, "mean_field": {}}
    file = write_sweep(tmp_path, sweep(models=models, seeds=list(range(600)), test_resolutions=[12]))
    memory = {}
    with started(command("harness.sweep", file, "--out", home), tmp_path / "log") as driver:
        while driver.poll() is None:
            memory.setdefault(len(list(home.glob("small/models/*"))), driver.memory_info().rss)
            time.sleep(1)
        assert driver.returncode == 0, (tmp_path / "log").read_text()
    early, late = (max(rss for done, rss in memory.items() if done <= limit) for limit in (300, 1200))
    assert late < 1.1 * early
    began = time.monotonic()
    run(command("reports.build", "--out", home))
    print(f"MB after 300 and 1,200 jobs: {early / 1e6:.0f}, {late / 1e6:.0f}; report: {time.monotonic() - began:.1f} s")
    with (home / "small/report/results.csv").open() as table:
        assert len({(row["model"], row["seed"]) for row in csv.DictReader(table) if row["status"] == "ok"}) == 1200
