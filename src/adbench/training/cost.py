"""What a fitted method costs to keep and to run."""

import time

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from adbench.accel.switch import plain_formulas
from adbench.training.scores import evaluating


def measure_model(
    method: nn.Module, images: Tensor, device: torch.device | str = "cpu"
) -> dict[str, float]:
    """Time one batch through every stage, with no cache, and count one image's operations.

    FLOPs are those of convolutions and matrix products, two for a multiply-add.
    """
    with evaluating(method, device) as call:
        started = time.perf_counter()
        call(images)
        seconds = time.perf_counter() - started
    # With gradients on, attention runs as the products that the counter knows, not as one fused call.
    with plain_formulas(), FlopCounterMode(display=False) as counter:
        method(images[:1])
    return {
        "parameters": sum(weight.numel() for weight in method.parameters()),
        "trainable_parameters": sum(
            weight.numel() for weight in method.parameters() if weight.requires_grad
        ),
        "size_bytes": sum(tensor.nbytes for tensor in (*method.parameters(), *method.buffers())),
        "inference_seconds_per_image": seconds / len(images),
        "flops": counter.get_total_flops(),
    }


def activation_bytes(network: nn.Module, samples: Tensor) -> int:
    """What the backward pass keeps of one such sample. In evaluation mode, asking changes nothing."""
    modes, kept = {layer: layer.training for layer in network.modules()}, {}

    def note(tensor: Tensor) -> None:
        kept[tensor.data_ptr()] = tensor

    def total(count: int) -> int:
        with plain_formulas(), torch.autograd.graph.saved_tensors_hooks(note, lambda _: _):
            network.eval()(torch.cat([samples[:1]] * count))
        sizes = [tensor.nbytes for tensor in kept.values()]
        kept.clear()
        return sum(sizes)

    each = total(2) - total(1)  # which leaves out the weights
    for layer, mode in modes.items():
        layer.training = mode
    return each
