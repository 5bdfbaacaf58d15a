"""Recover boundary functions from noisy measurements inside the domain, by gradient descent through a surrogate.

    minimise over g:  Σ (surrogate(g) at the sensors − measurements)²  +  SMOOTHING · Σ (second difference of g)²

Diffusion damps fine detail on its way to the sensors, so without the second term the noise would be fitted.
"""

import numpy as np
import torch

import harness
from data_gen.generated import DataOptions, GeneratedSource

SHAPE, NOISE, SMOOTHING = (32, 32), 1e-3, 3e-5
SENSORS = np.s_[:, 2:5:2, 1:-1]  # two lines of nodes, two and four cells from the left side


def recover(surrogate: harness.Surrogate, measured: torch.Tensor) -> np.ndarray:
    g = torch.ones(len(measured), SHAPE[1], requires_grad=True)
    optimiser = torch.optim.Adam([g], lr=0.1)
    for _ in range(300):
        misfit = surrogate.predict(g)[SENSORS] - measured
        loss = misfit.square().sum() + SMOOTHING * g.diff(n=2).square().sum()
        optimiser.zero_grad()
        loss.backward(inputs=[g])
        optimiser.step()
    return g.detach().numpy()


def main() -> np.ndarray:
    source = GeneratedSource("poisson_boltzmann", DataOptions())
    train, unseen = source.make("train", SHAPE, 0, 256), source.make("in_distribution", SHAPE, 0, 8)
    surrogate = harness.fit("modal_lpfno", train.boundary["left"][:, 0], train.field[:, 0], epochs=5, device="cpu")

    truth, exact = unseen.boundary["left"][:, 0], unseen.field[:, 0][SENSORS]
    measured = torch.from_numpy(exact + NOISE * np.random.default_rng(0).normal(size=exact.shape))
    missed = (recover(surrogate, measured) - truth)[:, 1:-1]  # g's two end values do not affect the field
    errors = np.linalg.norm(missed, axis=1) / np.linalg.norm(truth[:, 1:-1], axis=1)
    print(f"Recovered {len(errors)} boundary functions, with errors from {errors.min():.1%} to {errors.max():.1%}.")
    return errors


if __name__ == "__main__":
    main()
