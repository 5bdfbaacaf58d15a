"""The norm of a few latent fields, each affine in the inputs: u(x) = c + ‖A(x) z + b(x)‖.

A stress, a speed or an amplitude has this form, with a kink wherever the hidden fields vanish, which no kernel follows.
It is a lifting product with a pointwise head: A and b are sums of the smooth functions of `auto.space`. Gradient
descent fits them under a penalty that is relaxed for as long as unseen samples gain. A group lasso also drops each
input where its effect could be chance, as that of a load's fine detail is far from the load.
"""

import math
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor
from torch.optim.adam import adam  # the class imports the compiler stack, which takes longer than a fit

from harness.layers.fitted import Fitted
from harness.layers.kernel import Points
from harness.layers.regression import pieces
from harness.models.auto.features import Table
from harness.models.auto.space import Space

FIELDS, FEATURES = 4, 40
BATCH_SAMPLES, BATCH_NODES = 256, 1200
PENALTIES, STEPS, RATE = (3e-2, 3e-3, 1e-4, 3e-6, 1e-7), 120, 0.03
ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.95,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
}
LASSO = 0.5  # of the standard error of an effect
SOFTNESS = 1e-3  # rounds the kink, so that the head has derivatives of every order


class Latent(Fitted):
    reading: Tensor  # (features, few): picks and scales the leading features
    slopes: Tensor  # A, (few, FIELDS * nodes); it has no columns if the variable does not use this part
    offsets: Tensor  # b
    softness: Tensor
    level: Tensor  # c

    def __init__(self) -> None:
        empty = {"reading": (0, 0), "slopes": (0, 0), "offsets": (0,), "softness": (0,), "level": ()}
        super().__init__(**{name: torch.zeros(shape) for name, shape in empty.items()})

    @property
    def used(self) -> bool:
        return self.offsets.shape[0] > 0

    def forward(self, points: Points) -> Float[Tensor, "batch nodes"]:
        fields = torch.addmm(self.offsets, points.to(self.reading.dtype) @ self.reading, self.slopes)
        return self.level + (fields.unflatten(1, (FIELDS, -1)).square().sum(1) + self.softness).sqrt()

    def calibrate(self, table: Table, field: Tensor, space: Space, rival_errors: Tensor) -> float | None:
        """Fit it if it beats the errors that a rival has on the table's first rows, and then return the ratio."""
        unseen, descent = len(rival_errors), _Descent(table, field, space)
        best, kept = math.inf, None
        for penalty in PENALTIES:
            descent.run(slice(unseen, None), penalty)
            error = descent.error(slice(unseen)) / float(rival_errors.mean())
            if not error < min(best, 2):
                break
            best, kept = error, (penalty, descent.weights.detach().clone())
        if kept is None or best > 0.9:
            return None
        descent.weights.data = kept[1]
        descent.run(slice(None), kept[0])
        self.adopt(**descent.on_every_node())
        return best


def is_skewed(field: Float[Tensor, "samples nodes"]) -> bool:
    """A norm is bounded below, so where it is far from linear its values have a longer tail above than below."""
    changes = field - field.mean(0)
    return bool((changes**3).sum() > 0.1 * len(field) * changes.square().mean(0).pow(1.5).sum())


class _Descent:
    def __init__(self, table: Table, field: Tensor, space: Space) -> None:
        self.field, self.space, self.random = field, space, torch.Generator().manual_seed(0)
        spreads, order = table.without_extras().points.std(0).sort(descending=True)
        self.reading = (torch.nn.functional.one_hot(order[:FEATURES], len(table.owners)).T / spreads.norm()).float()
        self.features = torch.nn.functional.pad(table.points.float() @ self.reading, (0, 1), value=1)
        self.lowest, self.functions = field.min(), space.functions(space.fitted)
        self.targets = field[table.samples[:, None], space.fitted] - self.lowest
        self.gains, self.spreads = self._gains(space.fitted), self.features[:, :-1].std(0)
        size = (self.features.shape[1], FIELDS, len(self.functions))
        self.weights = (0.1 / size[0] ** 0.5 * torch.randn(size, generator=self.random)).requires_grad_()
        self.shift = torch.zeros((), requires_grad=True)

    def _gains(self, nodes: Tensor | slice) -> Tensor:
        """Return the size of the field at these nodes, which the latent fields are measured in."""
        return (self.field[:BATCH_SAMPLES, nodes] - self.lowest).square().mean(0).sqrt() + 1e-6

    def _residuals(self, maps: Tensor, rows: Tensor | slice, nodes: Tensor | slice) -> Tensor:
        """`maps` are A and b at the nodes."""
        fields = self.features[rows] @ maps.flatten(1)
        norms = (fields.unflatten(1, (FIELDS, -1)).square().sum(1) + SOFTNESS**2).sqrt()
        return norms * self.gains[nodes] + (0.1 * self.shift - self.targets[rows][:, nodes])

    def _loss(self, samples: Tensor, nodes: Tensor | slice, penalty: float) -> Tensor:
        """Return the loss on a batch of these samples."""
        maps, gains = self.weights @ self.functions[:, nodes], self.gains[nodes]
        error = (self._residuals(maps, self._some(samples, BATCH_SAMPLES), nodes).square() / gains).mean()
        effects = self.spreads @ (maps[:-1].square().sum(1) + SOFTNESS**2).sqrt() @ gains / len(gains)
        by_chance = (len(samples) * error.detach() * gains.mean()).sqrt()
        return error.log() + penalty * self.weights.square().sum() + LASSO * effects / by_chance

    def _some(self, among: Tensor, count: int) -> Tensor:
        return among if len(among) <= count else among[torch.randperm(len(among), generator=self.random)[:count]]

    def run(self, rows: slice, penalty: float) -> None:
        samples, nodes = torch.arange(len(self.targets))[rows], torch.arange(len(self.gains))
        tuned = [self.weights, self.shift]
        means, squares = ([torch.zeros_like(each) for each in tuned] for _ in range(2))
        counts = [torch.zeros(()) for _ in tuned]
        for step in range(STEPS):
            batch = self._some(nodes, BATCH_NODES) if len(nodes) > BATCH_NODES else slice(None)
            with torch.enable_grad():
                slopes = torch.autograd.grad(self._loss(samples, batch, penalty), tuned)
            rate = RATE * min((step + 1) / 10, 1, 2 * (1 - step / STEPS))
            with torch.no_grad():
                adam(tuned, list(slopes), means, squares, [], counts, fused=True, lr=rate, **ADAM)

    def error(self, rows: slice) -> float:
        weights = self.space.weights[self.space.fitted].float()
        with torch.no_grad():
            residuals = self._residuals(self.weights @ self.functions, rows, slice(None))
            return float((residuals.square() @ weights / weights.sum()).sqrt().mean())

    def on_every_node(self) -> dict[str, Tensor]:
        count, weights = len(self.space.weights), self.weights.detach()
        maps, gains = torch.empty(len(weights), FIELDS, count), torch.empty(count)
        for nodes in pieces(count, BATCH_NODES):
            gains[nodes] = self._gains(nodes)
            maps[..., nodes] = weights @ self.space.functions(nodes) * gains[nodes]
        affine = {"reading": self.reading, "slopes": maps[:-1].flatten(1), "offsets": maps[-1].flatten().clone()}
        return affine | {"softness": (SOFTNESS * gains).square(), "level": self.lowest + 0.1 * self.shift.detach()}
