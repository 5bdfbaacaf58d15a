"""Linear maps that act on each node alone: h -> h W + b.

Features are laid out as (groups, *nodes, batch, channels), with the grid's axes in reverse order. With channels last,
such a map is one matrix product; with the nodes first, so is a transform along an axis. Groups are independent
networks of one size that run side by side, such as the two branches of LP-FNO.
"""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from data_gen.grid import Shape

Features = Float[Tensor, "groups ... batch _"]


def to_features(values: Float[Tensor, "batch channels *grid"]) -> Float[Tensor, "1 ... batch channels"]:
    return values.permute(*range(values.ndim - 1, 1, -1), 0, 1)[None]


def from_features(features: Float[Tensor, "*nodes batch channels"]) -> Float[Tensor, "batch channels ..."]:
    """One group's features as values on the grid."""
    return features.permute(-2, -1, *range(features.ndim - 3, -1, -1))


def resized(features: Features, nodes: Shape) -> Features:
    """Cut or continued by zeros to `nodes`, at the high end of each axis."""
    if features.shape[1:-2] == nodes:
        return features
    changes = [new - old for new, old in zip(nodes, features.shape[1:-2], strict=True)]
    if max(changes) > 0:
        return functional.pad(features, [0] * 4 + [end for change in changes[::-1] for end in (0, change)])
    return features[(slice(None), *map(slice, nodes))]


class Pointwise(nn.Module):
    """One linear map for each group, initialised as `nn.Linear` is."""

    def __init__(self, inputs: int, outputs: int, groups: int = 1) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(groups, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(groups, 1, outputs).uniform_(-bound, bound))

    def forward(self, features: Features) -> Features:
        return torch.baddbmm(self.bias, features.flatten(1, -2), self.weight).view(
            *features.shape[:-1], self.weight.shape[-1]
        )
