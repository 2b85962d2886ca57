"""Samples kept whole on a GPU, so that a batch needs no work from the host."""

import torch
from torch import Tensor

from adbench.data.batches.samples import Samples

_SHARE_OF_MEMORY = 0.25  # of what is free. The rest is the network's
_BYTES_AT_ONCE = 64 << 20


class Resident:
    def __init__(self, samples: Samples, device: torch.device) -> None:
        first = samples[:1][0]
        self._inputs = first.new_empty(len(samples), *first.shape[1:], device=device)
        count = max(_BYTES_AT_ONCE // first.nbytes, 1)
        for start in range(0, len(samples), count):
            self._inputs[start : start + count] = samples[start : start + count][0]
        self._labels = samples.labels.to(device)

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, positions: list[int]) -> tuple[Tensor, Tensor]:
        # From ordinary memory, the copy would wait for the GPU to finish its last step.
        at = torch.tensor(positions, pin_memory=True).to(self._labels.device, non_blocking=True)
        return self._inputs.index_select(0, at), self._labels.index_select(0, at)


def nearest_to(device: torch.device, samples: Samples) -> Samples | Resident:
    """The samples on the device, if they have one shape and there is room."""
    if device.type != "cuda" or not samples.have_one_shape:
        return samples
    room = _SHARE_OF_MEMORY * torch.cuda.mem_get_info(device)[0]
    return Resident(samples, device) if len(samples) * samples[:1][0].nbytes < room else samples
