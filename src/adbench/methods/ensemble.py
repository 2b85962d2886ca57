"""Several folds' methods as one."""

import math

import torch
from torch import Tensor, nn


class Ensemble(nn.ModuleList):
    """Its scores are the logarithms of the members' mean probabilities."""

    def forward(self, images: Tensor) -> Tensor:
        return torch.stack([member(images).log_softmax(1) for member in self]).logsumexp(
            0
        ) - math.log(len(self))
