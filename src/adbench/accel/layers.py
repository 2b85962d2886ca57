"""The classes that ``speed_up`` gives to a network's layers. They add no state, only a ``forward``."""

from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adbench.accel.columns import ColumnConvolution
from adbench.accel.switch import fusable, trains_on_a_gpu
from adbench.accel.windows import convolve_windows, pooled
from adbench.nets.denseinceps import Concat, Halve
from adbench.nets.frcnn import AttentionBlock, MixedPool, SpatialAttention
from adbench.nets.layers import ConvBlock

_WINOGRAD_CHANNELS = 64  # with fewer, its transforms cost more than it saves


def _is_repeated_grey(images: Tensor) -> bool:
    """Equal channels can share one summed kernel, unless each needs its own gradient."""
    return images.stride(1) == 0 and not images.requires_grad


def _random_bytes(count: int) -> Tensor:
    words = torch.empty(-(-count // 8), dtype=torch.int64).random_(-(2**63), None)
    return words.view(torch.uint8)[:count]


def holds_only(block: nn.Module, *kinds: type[nn.Module]) -> bool:
    """Whether the block's layers are these, unhooked. A fused step calls none of them."""
    layers = list(block.modules())[1:]
    # torch has no public way to ask for a module's hooks.
    return tuple(map(type, layers)) == kinds and not any(
        layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks
        for layer in layers
    )


class Conv3x3(nn.Conv2d):
    """A 3×3 convolution with stride 1, by Winograd's algorithm where that is faster."""

    def forward(self, input: Tensor) -> Tensor:
        return self.convolve(input, self.bias) if fusable(input) else super().forward(input)

    def convolve(self, images: Tensor, bias: Tensor | None) -> Tensor:
        wide = min(self.in_channels, self.out_channels) >= _WINOGRAD_CHANNELS
        dtype = (
            torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else images.dtype
        )
        if not wide or images.dim() != 4 or dtype == torch.float16:
            return F.conv2d(images, self.weight, bias, padding=self.padding)
        from adbench.accel.winograd import winograd_conv2d  # a GPU never needs Numba

        return winograd_conv2d(images, self.weight, bias, int(self.padding[0]), dtype)


class StridedConv(nn.Conv2d):
    """A square convolution with stride 2, whose weight gradient on AVX2 is a matrix product."""

    def forward(self, input: Tensor) -> Tensor:
        if (
            not fusable(input)
            or torch.is_autocast_enabled("cpu")
            or torch.backends.cpu.get_cpu_capability() != "AVX2"
        ):
            return super().forward(input)
        weight = self.weight
        if _is_repeated_grey(input):
            input, weight = input[:, :1], weight.sum(1, keepdim=True)
        return ColumnConvolution.apply(input, weight, self.bias, self.stride[0], self.padding[0])


class StridedHalve(Halve, StridedConv):
    """``Halve``'s padding, then ``StridedConv``'s convolution."""


class ByteDropout(nn.Dropout):
    """Dropout whose mask comes from random bytes, ten times cheaper on a CPU than Bernoulli draws."""

    def threshold(self) -> int:
        """The byte below which a value is dropped. 0 if the rate is no multiple of 1/256."""
        level = float(self.p * 256)
        return int(level) if self.training and level.is_integer() and level < 256 else 0

    def forward(self, input: Tensor) -> Tensor:
        if not (fusable(input) and (threshold := self.threshold())):
            return super().forward(input)
        mask = torch.empty_like(input)
        kept = _random_bytes(input.numel()).ge_(threshold).as_strided(mask.shape, mask.stride())
        if input.dtype == torch.bfloat16:  # too coarse to hold 1 / (1 - p)
            return (input * mask.copy_(kept)).div_(1 - self.p)
        return input * mask.copy_(kept).div_(1 - self.p)


class FusedConvBlock(ConvBlock):
    """The convolution, ReLU, pooling and dropout as one step."""

    def forward(self, input: Tensor) -> Tensor:
        by_windows = trains_on_a_gpu(input) and _is_repeated_grey(input)
        kinds = Conv3x3, nn.ReLU, nn.MaxPool2d, ByteDropout
        if not ((by_windows or fusable(input)) and holds_only(self, *kinds)):
            return super().forward(input)
        conv, _, pooling, dropout = cast(Any, self)
        pool, threshold = pooling.kernel_size, dropout.threshold()
        tiles = pool in (2, 3) and pooling.stride == pool and pooling.dilation == 1
        if conv.padding != (1, 1) or not tiles or pooling.padding or pooling.ceil_mode:
            return super().forward(input)
        if by_windows:
            return dropout(pooled(convolve_windows(input, conv.weight, conv.bias, pool, 1)).relu())
        from adbench.accel.fused import ConvolveAndPool  # a GPU never needs Numba

        weight, (count, _, height, width) = conv.weight, input.shape
        if _is_repeated_grey(input):
            input, weight = input[:, :1], weight.sum(1, keepdim=True)
        if not threshold:
            return dropout(ConvolveAndPool.apply(input, weight, conv.bias, pool, None, 0))
        noise = _random_bytes(count * (height // pool) * (width // pool) * len(weight))
        return ConvolveAndPool.apply(input, weight, conv.bias, pool, noise, threshold)


def _gates(maps: Tensor, gate: Any) -> Tensor:
    """For maps with their channels last. The compiler fuses a sum, but no matrix product."""
    if not torch.compiler.is_compiling():
        return F.linear(maps, gate.weight.flatten(1), gate.bias).sigmoid()
    return ((maps * gate.weight.flatten()).sum(-1, True) + gate.bias).sigmoid().to(maps.dtype)


class FusedAttentionBlock(AttentionBlock):
    """All that follows the convolution as one step, and on a grey image the convolution too."""

    def forward(self, input: Tensor) -> Tensor:
        kinds = Conv3x3, nn.ReLU, SpatialAttention, nn.Conv2d, MixedPool
        by_windows = trains_on_a_gpu(input) and _is_repeated_grey(input)
        if not ((by_windows or fusable(input)) and holds_only(self, *kinds)):
            return super().forward(input)
        conv, _, attention, _ = cast(Any, self)
        if by_windows:
            maps = convolve_windows(input, conv.weight, conv.bias, 2, conv.padding[0]).relu()
            maps = maps * _gates(maps, attention.gate)
            return torch.cat([pooled(maps), maps.mean(-2).movedim(-1, 1)], 1)
        from adbench.accel.fused import AttendAndPool  # a GPU never needs Numba

        gate = torch.cat([attention.gate.weight.flatten(), attention.gate.bias])
        if _is_repeated_grey(input) and conv.padding == (0, 0):
            weight = conv.weight.sum(1, keepdim=True)
            return AttendAndPool.apply(input[:, :1], weight, conv.bias, gate)
        return AttendAndPool.apply(conv.convolve(input, None), None, conv.bias, gate)


class _DenseGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor) -> Tensor:
        return maps.view_as(maps)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient.contiguous(memory_format=torch.channels_last)


class DenseGradientConcat(Concat):
    """Copies each path's slice of the gradient. On a slice, batch normalisation is ten times slower."""

    def forward(self, maps: Tensor) -> Tensor:
        if not fusable(maps):
            return super().forward(maps)
        parts = [path(maps) for path in self]
        return torch.cat(
            [
                part if part is maps or part.dim() != 4 else _DenseGradient.apply(part)
                for part in parts
            ],
            dim=1,
        )
