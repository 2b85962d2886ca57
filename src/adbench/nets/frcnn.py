"""Fr-CNN (Khan et al., 2024): two convolutions, each with spatial attention and mixed pooling."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adbench.nets.layers import (
    Conv3x3,
    flatten_channels_last,
    initialise_like_keras,
    on_float32_cpu,
)


class SpatialAttention(nn.Module):
    """``x * sigmoid(conv1x1(x))``, with one gate for each pixel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Conv2d(channels, 1, 1)

    def forward(self, maps: Tensor) -> Tensor:
        if not on_float32_cpu(maps):
            return maps * self.gate(maps).sigmoid()
        # A convolution with one filter wastes most of each vector register; a dot product does not.
        assert self.gate.bias is not None
        pixels = maps.permute(0, 2, 3, 1)
        gate = (pixels @ self.gate.weight.flatten() + self.gate.bias).sigmoid()
        return (pixels * gate[..., None]).permute(0, 3, 1, 2)


class MixedPool(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([F.max_pool2d(maps, 2), F.avg_pool2d(maps, 2)], dim=1)


class FrCNN(nn.Module):
    def __init__(self, num_classes: int, input_size: int = 128) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(
                nn.Sequential(
                    Conv3x3(channels, filters), nn.ReLU(), SpatialAttention(filters), MixedPool()
                )
                for channels, filters in ((3, 200), (400, 100))
            )
        )
        side = ((input_size - 2) // 2 - 2) // 2
        self.head = nn.Sequential(
            nn.Linear(200 * side**2, 100),
            nn.ReLU(),
            nn.Linear(100, 50),
            nn.ReLU(),
            nn.Linear(50, num_classes),
        )
        initialise_like_keras(self)

    def forward(self, images: Tensor) -> Tensor:
        first, second = self.features
        # One image's first maps (13 MB) fit a CPU's cache, and a batch's do not.
        maps = (
            torch.cat([*map(first, images.split(1))]) if on_float32_cpu(images) else first(images)
        )
        return self.head(flatten_channels_last(second(maps)))
