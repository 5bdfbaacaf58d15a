"""The measurements behind `python -m harness.bench`."""
