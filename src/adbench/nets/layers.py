"""Standard layers with faster routes to the same function on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adbench.nets.winograd import winograd_conv2d

_plain = ContextVar("plain", default=False)
_WINOGRAD_CHANNELS = 64  # with fewer, its transforms cost more than it saves


@contextmanager
def plain_formulas() -> Iterator[None]:
    """Switch the fast routes off, for counting operations and for checking those routes."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)


def on_float32_cpu(images: Tensor) -> bool:
    return (
        images.is_cpu
        and images.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and not _plain.get()
    )


class Conv3x3(nn.Conv2d):
    """``nn.Conv2d`` with a 3×3 kernel and stride 1, whose output is channels-last."""

    def __init__(self, channels: int, filters: int, padding: int = 0) -> None:
        super().__init__(channels, filters, 3, padding=padding)

    def forward(self, input: Tensor) -> Tensor:
        if on_float32_cpu(input):
            padding = int(self.padding[0])
            if input.stride(1) == 0 and not input.requires_grad:
                return self._on_repeated_grey(input[:, 0], padding)
            if min(self.in_channels, self.out_channels) >= _WINOGRAD_CHANNELS:
                return winograd_conv2d(input, self.weight, self.bias, padding)
        return super().forward(input.contiguous(memory_format=torch.channels_last))

    def _on_repeated_grey(self, grey: Tensor, padding: int) -> Tensor:
        """Equal channels share one summed kernel, which makes a thin matrix product."""
        assert self.bias is not None
        windows = F.pad(grey, (padding,) * 4).unfold(1, 3, 1).unfold(2, 3, 1)
        columns = grey.new_empty(len(grey), 10, *windows.shape[1:3])
        columns[:, :9].unflatten(1, (3, 3)).copy_(windows.permute(0, 3, 4, 1, 2))
        columns[:, 9] = 1  # carries the bias
        kernel = torch.cat([self.weight.sum(1).flatten(1).T, self.bias[None]])
        output = torch.bmm(columns.flatten(2).mT, kernel.expand(len(grey), -1, -1))
        return output.view(*windows.shape[:3], -1).permute(0, 3, 1, 2)


def with_fast_convolutions(layers: nn.Sequential) -> nn.Sequential:
    """Swap each ordinary 3×3 convolution for a Conv3x3 with the same weights."""
    for index, layer in enumerate(layers):
        if type(layer) is nn.Conv2d and (
            layer.kernel_size,
            layer.stride,
            layer.dilation,
            layer.groups,
        ) == ((3, 3), (1, 1), (1, 1), 1):
            fast = Conv3x3(layer.in_channels, layer.out_channels, int(layer.padding[0]))
            fast.weight, fast.bias = layer.weight, layer.bias
            layers[index] = fast
    return layers


class Dropout(nn.Dropout):
    """Dropout whose mask comes from random bytes, ten times cheaper on a CPU than Bernoulli draws.

    A byte can only express multiples of 1/256, so other rates take the ordinary route.
    """

    def forward(self, input: Tensor) -> Tensor:
        threshold = self.p * 256
        if not (self.training and input.is_cpu and 0 < self.p < 1 and threshold.is_integer()):
            return super().forward(input)
        words = torch.empty(-(-input.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
        mask = torch.empty_like(input)
        kept = words.view(torch.uint8).ge_(int(threshold)).as_strided(mask.shape, mask.stride())
        if input.dtype == torch.bfloat16:  # too coarse to hold 1 / (1 - p)
            return (input * mask.copy_(kept)).div_(1 - self.p)
        return input * mask.copy_(kept).div_(1 - self.p)


def flatten_channels_last(maps: Tensor) -> Tensor:
    """Flatten in Keras's order, which needs no copy of a channels-last tensor."""
    return maps.permute(0, 2, 3, 1).flatten(1)


def initialise_like_keras(net: nn.Module) -> None:
    """Glorot-uniform weights and zero biases, the defaults of the library that the papers used."""
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
