"""Trading a little time for memory."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from adbench.accel.runtime import release_freed_memory
from adbench.accel.switch import fast_paths_on

_FROM_IMAGES, _FROM_BYTES = 32, 16 << 20  # a smaller batch, or one of small images, fits anyway
_ROOMY_GPU = 20e9  # bytes


class Recomputed(nn.Sequential):
    """Layers whose inner maps are, for a large training batch, computed again in the backward pass."""

    def forward(self, input: Tensor) -> Tensor:
        if not fast_paths_on():
            return super().forward(input)
        input = input.contiguous(memory_format=torch.channels_last)
        learning = self.training and torch.is_grad_enabled()
        if not (learning and len(input) >= _FROM_IMAGES and input.nbytes >= _FROM_BYTES):
            return super().forward(input)
        if (
            input.is_cuda
            and torch.cuda.get_device_properties(input.device).total_memory > _ROOMY_GPU
        ):
            return super().forward(input)
        return checkpoint(
            super().forward,
            input,
            use_reentrant=False,
            preserve_rng_state=False,  # these layers draw nothing
            context_fn=lambda: (nullcontext(), self._again(input.is_cpu)),
        )

    @contextmanager
    def _again(self, on_cpu: bool) -> Iterator[None]:
        """Batch normalisation must not count the batch twice."""
        if on_cpu:
            release_freed_memory()
        before = [buffer.clone() for buffer in self.buffers()]
        try:
            yield
        finally:
            for buffer, values in zip(self.buffers(), before, strict=True):
                buffer.data.copy_(values)
