import runpy
from pathlib import Path


def test_gradient_descent_recovers_every_boundary_function():
    errors = runpy.run_path(str(Path(__file__).parents[2] / "examples/recover_boundary.py"))["main"]()
    assert len(errors) == 8 and errors.max() < 0.05
