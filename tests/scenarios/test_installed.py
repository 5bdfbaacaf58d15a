"""The package as users get it: built into a wheel, or from a git URL, and used away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import ROOT, run

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture
def source(tmp_path):
    for name in ("data_gen", "harness", "reports", "sweeps"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


def as_wheel(source):
    run([*PIP, "wheel", *OFFLINE, "--wheel-dir", source.parent, source])
    return next(source.parent.glob("liftbench-*.whl"))


def as_git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "source"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, pytest.param(as_git_url, marks=pytest.mark.long)])
def test_the_shipped_sweep_and_its_report(package, source, home, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python, site = tmp_path / "env/bin/python", next(tmp_path.glob("env/lib/*/site-packages"))
    run([*PIP, "install", *OFFLINE, "--target", site, package(source)])
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))  # its own .pth files are not followed
    shutil.rmtree(source)
    here = {"cwd": tmp_path, "env": {"LIFTBENCH_HOME": str(home)}}
    assert Path(run([python, "-c", "import harness; print(harness.__file__)"], **here).strip()).is_relative_to(site)
    small = [
        "data.train_samples=8",
        "data.test_samples=4",
        "test_resolutions=32",
        "models=[lpfno, ridge]",
        "training.epochs=1",
    ]
    run([python, "-m", "harness.sweep", "quick", *(f"--set={each}" for each in small)], **here)
    assert str(home / "quick/report/index.html") in run([python, "-m", "reports.build"], **here)
    assert "ridge,32,0,in_distribution,32,rel_l2," in (home / "quick/report/results.csv").read_text()
