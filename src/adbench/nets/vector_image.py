"""Lets an image network classify a feature vector, as the MGTO paper's comparators do."""

import math

import torch.nn.functional as F
from torch import Tensor, nn


class VectorAsImage(nn.Module):
    """Pads the vector with zeros to a square, resizes it and repeats it over three channels."""

    def __init__(self, net: nn.Module, size: int) -> None:
        super().__init__()
        self.net, self.size = net, size

    def forward(self, features: Tensor) -> Tensor:
        side = math.isqrt(features.shape[1] - 1) + 1
        square = F.pad(features, (0, side**2 - features.shape[1])).view(-1, 1, side, side)
        image = F.interpolate(square, self.size, mode="bilinear", antialias=side > self.size)
        return self.net(image.expand(-1, 3, -1, -1))
