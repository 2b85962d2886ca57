"""The classes that ``speed_up`` gives to the layers of 3-D networks."""

from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adbench.accel.layers import holds_only
from adbench.accel.switch import fusable, trains_on_a_gpu
from adbench.accel.windows import convolve_windows, pooled
from adbench.nets.cnn3d import VolumeBlock


class SafeConv3d(nn.Conv3d):
    """Pads small maps itself on a CPU.

    Left to pad maps that are no larger than the kernel, oneDNN gives wrong weight gradients or
    crashes, above all in bfloat16.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and self.padding_mode == "zeros" and self._is_small(input)):
            return super().forward(input)
        if isinstance(self.padding, str):
            totals = [span - 1 if self.padding == "same" else 0 for span in self._spans()]
        else:
            totals = [2 * side for side in self.padding]
        padded = F.pad(input, [each for n in totals[::-1] for each in (n // 2, n - n // 2)])
        return F.conv3d(padded, self.weight, self.bias, self.stride, 0, self.dilation, self.groups)

    def _spans(self) -> list[int]:
        return [gap * (k - 1) + 1 for gap, k in zip(self.dilation, self.kernel_size, strict=True)]

    def _is_small(self, maps: Tensor) -> bool:
        return any(side <= span for side, span in zip(maps.shape[-3:], self._spans(), strict=True))


class PairedConv3d(SafeConv3d):
    """A padded 3×3×3 convolution. With one input channel, it treats two neighbours as one voxel.

    That doubles the channels, which fills the CPU's vectors, and leaves the same bytes in memory.
    """

    def forward(self, input: Tensor) -> Tensor:
        is_grey = input.dim() == 5 and input.shape[1] == 1
        if not (fusable(input) and is_grey) or input.shape[4] % 2 or self._is_small(input):
            return super().forward(input)
        weight = torch.cat([F.pad(self.weight, (0, 1)), F.pad(self.weight, (1, 0))])
        pairs, weight = (
            each[:, 0].unflatten(3, (-1, 2)).movedim(4, 1)
            for each in (F.pad(input, (1, 1)), weight)
        )
        maps = F.conv3d(pairs, weight, cast(Tensor, self.bias).repeat(2), padding=(1, 1, 0))
        return maps.movedim(1, 4).reshape(len(input), *input.shape[2:], -1).movedim(4, 1)


class FusedVolumeBlock(VolumeBlock):
    """Pools first, and then normalises the values that are left."""

    def forward(self, input: Tensor) -> Tensor:
        by_windows = (
            trains_on_a_gpu(input)
            and input.shape[1] == 1
            and not any(side % 2 for side in input.shape[2:])
        )
        if not ((by_windows or fusable(input)) and input.dim() == 5 and self._is_as_built()):
            return super().forward(input)
        conv, norm, relu, pooling = cast(Any, self)
        if by_windows:
            windows = convolve_windows(input, conv.weight, conv.bias, 2, 1)
            as_maps = windows.flatten(1, 2).movedim(-1, 1)  # three sides, as the layer demands
            return relu(pooled(norm(as_maps).movedim(1, -1).reshape(windows.shape)))
        maps = conv(input)
        _, channels, depth, height, width = maps.shape
        if depth % 2 or height % 2 or width % 2:
            return pooling(relu(norm(maps)))
        from adbench.accel.volume_kernels import PoolWithMoments  # a GPU never needs Numba

        rows, mean, variance = PoolWithMoments.apply(maps, torch.where(norm.weight < 0, -1.0, 1.0))
        if norm.training:
            count = maps.numel() // channels
            norm.running_mean.lerp_(mean.detach(), norm.momentum)
            norm.running_var.lerp_(variance.detach() * (count / (count - 1)), norm.momentum)
            norm.num_batches_tracked += 1
        else:
            mean, variance = norm.running_mean, norm.running_var
        scale = norm.weight * (variance + norm.eps).rsqrt()
        shift = norm.bias - mean * scale
        rows = torch.addcmul(shift.repeat(width // 2), rows, scale.repeat(width // 2))
        rows = rows.to(maps.dtype).relu_()
        return rows.view(-1, depth // 2, height // 2, width // 2, channels).permute(0, 4, 1, 2, 3)

    def _is_as_built(self) -> bool:
        if not holds_only(self, PairedConv3d, nn.BatchNorm3d, nn.ReLU, nn.MaxPool3d):
            return False
        _, norm, _, pool = cast(Any, self)
        geometry = pool.kernel_size, pool.stride, pool.padding, pool.dilation
        ordinary = norm.affine and norm.track_running_stats and norm.momentum is not None
        return ordinary and geometry == (2, 2, (0, 0, 0), 1)
