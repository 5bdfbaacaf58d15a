"""A model of your own: a few boundary modes, each spread into the domain by a learned field."""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from data_gen.grid import Layout, Shape
from harness.models import Boundary, Operator, Options


class Spreader(Operator):
    class Options(Options):
        rank: int = 16

    recipe = {"epochs": 30, "batch_size": 16, "learning_rate": 1e-2}

    def __init__(self, layout: Layout, native: Shape, options: Options) -> None:
        super().__init__(layout, native, options)
        self.encoder = nn.Linear(native[1], options.rank)
        self.fields = nn.Parameter(torch.zeros(1, options.rank, *native))

    def forward(self, boundary: Boundary, shape: Shape) -> Tensor:
        g = interpolate(boundary["left"], self.native[1], mode="linear", align_corners=True)
        fields = interpolate(self.fields, shape, mode="bilinear", align_corners=True)[0]
        return torch.einsum("bcr,rxy->bcxy", self.encoder(g), fields)
