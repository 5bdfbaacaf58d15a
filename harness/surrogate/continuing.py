"""Training a trained model further, on the same data or on new data.

It keeps its scaling, its training nodes and what `calibrate` found, since its weights have a meaning only with those.
Its error bars, and the inputs that it counts as familiar, are measured anew.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from data_gen.common.errors import UserError
from data_gen.datasets.samples import Samples
from data_gen.geometry.mesh import Mesh
from harness.models import Operator, model_name
from harness.surrogate import saving
from harness.surrogate.error_bars import ErrorBars
from harness.surrogate.model import Surrogate
from harness.surrogate.training_data import TrainingData
from harness.surrogate.transfer import Transfer, on_grid
from harness.training.isolation import isolated
from harness.training.recipe import Recipe, is_closed_form

RATE_SHARE = 0.3  # of the model's own learning rate


def continuing_recipe(kind: type[Operator]) -> Mapping[str, Any]:
    """The default recipe. Adam starts without its moments, so the rate rises from zero, to a lower peak."""
    if is_closed_form(kind.recipe):
        raise UserError(
            f"{model_name(kind)} is fitted in closed form, so it has no training to continue. Fit it anew, on the old "
            "and the new samples together."
        )
    return {
        **kind.recipe,
        "schedule": "one_cycle",
        "learning_rate": RATE_SHARE * Recipe.parse(kind.recipe).learning_rate,
    }


def with_nodes_of(start: Surrogate, data: TrainingData) -> TrainingData:
    """Arrays that do not say where their nodes are have those of the model, or those of another grid of its box."""
    layout, shape = start.layout, tuple(np.shape(data.field))
    if any(nodes is not None for nodes in (data.mesh, data.extent, data.coordinates)):
        return data
    if layout.mesh is not None:
        return replace(data, mesh=layout.mesh) if layout.mesh.lattice is None or shape[-1:] == start.native else data
    if layout.coordinates and len(shape) > layout.ndim:
        return replace(data, coordinates=getattr(layout.support(shape[-layout.ndim :]), "axes", None))
    return replace(data, extent=layout.extent)


def prepare_to_continue(
    start: Surrogate, data: Sequence[Samples[np.ndarray]], mesh: Mesh | None, device: torch.device
) -> tuple[Surrogate, list[Samples[Tensor]]]:
    """A copy of the model on the device, and its normalised data. The data are on `mesh`, or on grids of its box."""
    with isolated(), torch.no_grad():
        surrogate, native = _copy(start), _on_training_nodes(start, data[-1], mesh)
        surrogate.measure_training_set(native.inputs, surrogate.normalisation.field.encode_array(native.field))
        only_native = mesh is not None or surrogate.architecture.resample or surrogate.operator.nodal
        encoded = list(map(surrogate.normalisation.encode_samples, [native] if only_native else data))
    return surrogate.to(device), encoded


def _copy(start: Surrogate) -> Surrogate:
    """On the CPU, in single precision and without error bars. Weights that the user has frozen stay frozen."""
    state = {name: value.cpu().clone() for name, value in start.state_dict().items()}
    surrogate = saving.rebuilt(start, torch.float32, state, saving.probe(start)).cpu()
    surrogate.trained_on, surrogate.error_bars = start.trained_on, ErrorBars(len(start.layout.variables))
    trainable = {name for name, value in start.named_parameters() if value.requires_grad}
    for name, value in surrogate.named_parameters():
        value.requires_grad_(name in trainable)
    return surrogate


def _on_training_nodes(start: Surrogate, samples: Samples[np.ndarray], mesh: Mesh | None) -> Samples[np.ndarray]:
    layout, native = start.layout, start.native
    if mesh == layout.mesh and samples.shape == native:
        return samples
    given = samples.map(torch.tensor)
    if mesh is None:
        inputs, field = start.inputs_on(native, given.inputs), on_grid(given.field, native)
    else:
        transfer = Transfer(layout, native, mesh)
        inputs, field = transfer.inputs(given.inputs), transfer.mesh.interpolation(layout.support(native))(given.field)
    return samples.with_arrays(inputs, field).map(Tensor.numpy)
