"""Values in the user's units ↔ values of mean 0 and spread 1, channel by channel: z = (u − shift) / scale."""

import numpy as np
import torch
from torch import Tensor, nn

from data_gen.grid import Layout, side_index
from data_gen.samples import Samples

CHUNK_VALUES = 2**18  # worked on at once, so that no float64 copy of a whole dataset exists


class Scaling(nn.Module):
    shift: Tensor
    scale: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("shift", torch.zeros(channels, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(channels, dtype=torch.float64))

    def measure(self, arrays: list[np.ndarray]) -> None:
        chunks = [chunk.reshape(*chunk.shape[:2], -1) for array in arrays for chunk in _chunks(array)]
        count = sum(chunk[:, 0].size for chunk in chunks)
        mean = np.sum([chunk.sum((0, 2), np.float64) for chunk in chunks], 0) / count
        spread = np.sqrt(np.sum([np.square(chunk - mean[:, None]).sum((0, 2)) for chunk in chunks], 0) / count)
        constant = spread <= 1e-13 * np.abs(mean)
        self.shift.copy_(torch.from_numpy(mean))
        self.scale.copy_(torch.from_numpy(np.where(constant, np.where(mean == 0, 1, np.abs(mean)), spread)))

    def encode(self, values: Tensor) -> Tensor:
        shift, scale = self._like(values)
        return ((values - shift) / scale).float()

    def decode(self, values: Tensor, dtype: torch.dtype) -> Tensor:
        values = values.to(dtype)
        shift, scale = self._like(values)
        return torch.addcmul(shift, values, scale)

    def encode_array(self, array: np.ndarray) -> Tensor:
        encoded = torch.empty(array.shape, dtype=torch.float32)
        for chunk, target in zip(_chunks(array), _chunks(encoded.numpy()), strict=True):
            target[...] = self.encode(torch.from_numpy(chunk.copy())).numpy()
        return encoded

    def _like(self, values: Tensor) -> tuple[Tensor, Tensor]:
        shape = (-1, *[1] * (values.ndim - 2))
        return self.shift.to(values).view(shape), self.scale.to(values).view(shape)


class Normalisation(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.boundary = Scaling(len(layout.inputs))
        self.field = Scaling(len(layout.variables))

    def measure(self, samples: Samples[np.ndarray]) -> None:
        """An input that is a variable's own rim gets that variable's scaling, so that it still is afterwards."""
        self.field.measure([samples.field])
        self.boundary.measure(list(samples.boundary.values()))
        # Against the field's scale alone, any small input would pass for the rim of a large variable that is 0 there.
        scales = torch.minimum(self.boundary.scale[:, None], self.field.scale).numpy()
        for channel, variable in np.ndindex(scales.shape):
            if _is_rim(samples, channel, variable, tolerance=1e-3 * scales[channel, variable]):
                self.boundary.shift[channel] = self.field.shift[variable]
                self.boundary.scale[channel] = self.field.scale[variable]

    def encode(self, samples: Samples[np.ndarray]) -> Samples[Tensor]:
        boundary = {side: self.boundary.encode_array(values) for side, values in samples.boundary.items()}
        return Samples(boundary, self.field.encode_array(samples.field))


def _is_rim(samples: Samples[np.ndarray], channel: int, variable: int, tolerance: float) -> bool:
    inner = (slice(None), *[slice(1, -1)] * (len(samples.shape) - 1))  # the data may jump at corners and edges
    return all(
        np.abs(values[:, channel] - samples.field[side_index(side)][:, variable])[inner].max() <= tolerance
        for side, values in samples.boundary.items()
    )


def _chunks(array: np.ndarray) -> list[np.ndarray]:
    rows = max(1, CHUNK_VALUES // array[0].size)
    return [array[start : start + rows] for start in range(0, len(array), rows)]
