"""The kernels as differentiable functions of (N, C, H, W) tensors on a CPU."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from adbench.accel.attention_kernels import attention_backward, attention_forward
from adbench.accel.jit import SLOTS, launch, nhwc
from adbench.accel.pooling_kernels import pooling_backward, pooling_forward

_MAP_BYTES_AT_ONCE = 4 << 20  # so that a convolution's output is pooled before it leaves the cache


def _taps(weight: Tensor) -> Tensor:
    """A one-channel kernel as (9, filters)."""
    return weight[:, 0].flatten(1).T.contiguous()


class ConvolveAndPool(torch.autograd.Function):
    """A padded convolution, max-pooling, ReLU, and dropout where the noise is below a threshold."""

    @staticmethod
    def forward(
        ctx: Any,
        images: Tensor,
        weight: Tensor,
        bias: Tensor,
        pool: int,
        noise: Tensor | None,
        threshold: int,
    ) -> Tensor:
        (count, channels, height, width), filters = images.shape, len(weight)
        padded = F.pad(nhwc(images.float()), (0, 0, 1, 1, 1, 1))
        output = torch.empty(count, height // pool, width // pool, filters)
        winners = torch.empty(output.shape, dtype=torch.uint8)
        noise = winners if noise is None else noise.view(output.shape)  # no byte is below 0
        ctx.pool, ctx.scale = pool, 256 / (256 - threshold)
        grey = channels == 1
        chunk = count if grey else 2 * max(_MAP_BYTES_AT_ONCE // (8 * height * width * filters), 1)
        compiled, taps = pooling_forward(filters, pool, grey), _taps(weight)
        settings = np.uint8(threshold), np.float32(ctx.scale)
        for source, own_noise, *results in zip(
            *(each.split(chunk) for each in (padded, noise, output, winners)), strict=True
        ):
            if not grey:
                source = nhwc(F.conv2d(source.permute(0, 3, 1, 2), weight))
            launch(compiled, source, taps, bias, own_noise, *settings, *results)
        ctx.save_for_backward(padded, weight, winners)
        return output.permute(0, 3, 1, 2)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        padded, weight, winners = ctx.saved_tensors
        filters, channels = weight.shape[:2]
        rows = nhwc(weight).flatten(2)
        for_weight, for_bias = torch.empty(SLOTS, *rows.shape), torch.zeros(SLOTS, filters)
        for_input = torch.empty_like(padded if ctx.needs_input_grad[0] else padded[:0])
        compiled = pooling_backward(channels, filters, ctx.pool, ctx.needs_input_grad[0])
        launch(
            compiled,
            nhwc(gradient),
            np.float32(ctx.scale),
            winners,
            padded.flatten(2),
            rows,
            for_weight,
            for_bias,
            for_input.flatten(2),
        )
        for_images = (
            for_input[:, 1:-1, 1:-1].permute(0, 3, 1, 2) if ctx.needs_input_grad[0] else None
        )
        return (
            for_images,
            for_weight.sum(0).view(filters, 3, 3, channels).permute(0, 3, 1, 2),
            for_bias.sum(0),
            None,
            None,
            None,
        )


class AttendAndPool(torch.autograd.Function):
    """Bias, ReLU, attention and mixed pooling: of maps, or with a ``weight`` of a grey image's maps.

    ``gate`` holds the attention's weights and then its bias. The image gets no gradient.
    """

    @staticmethod
    def forward(
        ctx: Any, source: Tensor, weight: Tensor | None, bias: Tensor, gate: Tensor
    ) -> Tensor:
        ctx.grey, filters = weight is not None, len(bias)
        arguments = (
            nhwc(source.float() if ctx.grey else source),
            torch.empty(0, 0) if weight is None else _taps(weight),
            bias,
            gate,
        )
        height, width = (side // 2 - ctx.grey for side in source.shape[2:])
        mixed = (
            torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
        )
        kind = torch.bfloat16 if mixed else torch.float32
        output = torch.empty(len(source), height, width, 2 * filters, dtype=kind)
        launch(attention_forward(filters, ctx.grey), *arguments, output)
        ctx.save_for_backward(*arguments)
        return output.permute(0, 3, 1, 2)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        source, _, bias, _ = arguments = ctx.saved_tensors
        filters = len(bias)
        slots, for_source = torch.zeros(SLOTS, 11, filters + 1), torch.zeros_like(source)
        launch(attention_backward(filters, ctx.grey), *arguments, nhwc(gradient), slots, for_source)
        sums = slots.sum(0)
        if ctx.grey:
            return None, sums[:9, :filters].T.reshape(filters, 1, 3, 3), sums[9, :filters], sums[10]
        return for_source.permute(0, 3, 1, 2), None, sums[9, :filters], sums[10]
