"""CPU kernels for training, compiled by Numba on first use and kept on disk. `harness.models.kernels` calls them.

They take addresses and check nothing.
"""

from harness.models.compiled.activation import gelu
from harness.models.compiled.fused_head import HEAD_ROWS, head
from harness.models.compiled.product import products

__all__ = ["HEAD_ROWS", "gelu", "head", "products"]
