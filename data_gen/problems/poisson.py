"""−Δu = f on [−1, 1]², with u = g(y) on the left side and 1 on the others."""

import numpy as np

from data_gen.boundary import Boundary
from data_gen.grid import Shape
from data_gen.problems.base import Problem
from data_gen.problems.left_input import input_response, interior, source_response, with_rim


class Poisson(Problem):
    def solve(self, boundary: Boundary, shape: Shape) -> np.ndarray:
        x, y = interior(shape)
        return with_rim(1 + source_response(x, y) + input_response(boundary).at(x, y), boundary)
