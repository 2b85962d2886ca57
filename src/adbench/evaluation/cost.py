"""What a fitted method costs to keep and to run."""

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from adbench.nets.layers import plain_formulas


def measure_model(method: nn.Module, image: Tensor) -> dict[str, float]:
    """FLOPs are those of one image's convolutions and matrix products, two for a multiply-add."""
    with plain_formulas(), torch.no_grad(), FlopCounterMode(display=False) as counter:
        method.eval()(image)
    return {
        "parameters": sum(weight.numel() for weight in method.parameters()),
        "trainable_parameters": sum(
            weight.numel() for weight in method.parameters() if weight.requires_grad
        ),
        "size_bytes": sum(tensor.nbytes for tensor in (*method.parameters(), *method.buffers())),
        "flops": counter.get_total_flops(),
    }
