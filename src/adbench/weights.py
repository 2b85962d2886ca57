"""Tensors on disk, in a format that holds numbers and no code."""

from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor

from adbench.storage import atomic


def save_tensors(
    tensors: dict[str, Tensor], target: Path, metadata: dict[str, str] | None = None
) -> None:
    with atomic(target) as partial:
        # The copy parts tensors that share memory, which safetensors refuses.
        save_file(
            {name: value.contiguous().clone() for name, value in tensors.items()}, partial, metadata
        )
