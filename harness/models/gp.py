"""Gaussian process regression from the inputs' principal scores to each variable's modes: `auto`'s kernel part."""

from harness.models.auto.model import Auto


class GaussianProcess(Auto):
    revision = 1
    nodal = True
    folds = 3
    kernel_only = True
