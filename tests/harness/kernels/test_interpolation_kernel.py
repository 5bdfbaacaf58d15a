"""The compiled interpolation, against its plain form in float64."""

import numpy as np
import pytest
import torch

import harness
from harness.kernels import dispatch
from harness.kernels.cpu import interpolation as kernel
from harness.layers.interpolation import interpolated, interpolated_in_any_units
from tests.meshes import jittered, unit_grid

SUPPORTS = {
    "triangles": lambda: (jittered(13), jittered(27, seed=1)),
    "several blocks": lambda: (jittered(20), jittered(95, seed=1)),
    "to fewer nodes": lambda: (jittered(60), jittered(27, seed=1)),
    "tetrahedra": lambda: (jittered(7, 3), jittered(9, 3, seed=1)),
    "grids": lambda: (unit_grid(13), unit_grid(30)),
}


@pytest.fixture
def calls(monkeypatch):
    made, original = [], kernel.interpolate
    monkeypatch.setattr(kernel, "interpolate", lambda *arguments: made.append(1) or original(*arguments))
    return made


def fields(support, count):
    """Waves, from smooth to unresolved, then a jump and a constant."""
    x, y = support.nodes[:, 0], support.nodes[:, -1]
    waves = [np.sin(k * x + 1) * np.cos(k * y) for k in np.linspace(3, 30, count - 2)]
    return torch.tensor(np.array([*waves, 1.0 * (x + y > 0.93), 0 * x + 2])).reshape(count, 1, *support.shape)


@pytest.mark.parametrize("count", [3, 16, 21])
@pytest.mark.parametrize("name", SUPPORTS)
def test_the_kernel_gives_the_plain_forms_values(name, count, calls):
    source, target = SUPPORTS[name]()
    interpolation, values = source.interpolation(target), fields(source, count)
    with dispatch.fast_path():
        found = interpolated(interpolation, values.float())
    assert calls
    torch.testing.assert_close(found, interpolation(values).float(), rtol=0, atol=2e-5)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1e-3, 1e5)])
def test_units_that_float32_cannot_hold_lose_nothing(scale, offset, calls):
    source, target = SUPPORTS["triangles"]()
    interpolation, values = source.interpolation(target), fields(source, 5)
    with dispatch.fast_path():
        found = interpolated_in_any_units(interpolation, scale * values + offset)
    assert calls
    torch.testing.assert_close((found - offset) / scale, interpolation(values), rtol=0, atol=2e-5)


@pytest.mark.parametrize(("size", "samples"), [(5, 1), (25, 2000)], ids=["few values", "few of the nodes"])
def test_a_probe_does_without_the_kernel(size, samples, calls):
    mesh = jittered(size)
    coordinates = torch.tensor(mesh.nodes.T).float().expand(samples, -1, -1)
    with dispatch.fast_path():
        found = interpolated(mesh.interpolation(np.array([[0.3, 0.4]])), coordinates)
    assert not calls and found[-1].ravel().tolist() == pytest.approx([0.3, 0.4], abs=1e-6)


def test_predict_takes_the_kernel_unless_it_is_differentiated_or_in_float64(calls):
    coarse, fine = jittered(14), jittered(19, seed=1)
    source = fields(coarse, 12).numpy()
    surrogate = harness.fit("ridge", None, 2 * source, interior={"q": source}, mesh=coarse)
    given = fields(fine, 12)
    calls.clear()
    fast = surrogate.predict(interior={"q": given}, mesh=fine)
    assert len(calls) == 2  # the input, and the field
    plain = surrogate.predict(interior={"q": given.clone().requires_grad_()}, mesh=fine)
    surrogate.double().predict(interior={"q": given}, mesh=fine)
    assert len(calls) == 2
    torch.testing.assert_close(fast, plain.detach(), rtol=0, atol=1e-4)
