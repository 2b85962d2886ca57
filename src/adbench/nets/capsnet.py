"""Capsule networks with routing by agreement (Sabour et al., 2017), on images or feature vectors.

Their scores are the logarithms of the class capsules' lengths, so softmax divides those by their sum.
"""

import torch
from torch import Tensor, nn

TYPES = DIMENSIONS = 8


def squash(vectors: Tensor) -> Tensor:
    """Shrink each vector along the last axis to a length below 1."""
    squared = vectors.square().sum(-1, keepdim=True)
    return vectors * (squared / ((1 + squared) * (squared + 1e-8).sqrt()))


def margin_loss(lengths: Tensor, labels: Tensor) -> Tensor:
    """The mean margin loss of (N, classes) capsule lengths, for (N,) labels."""
    present = labels[:, None] == torch.arange(lengths.shape[1], device=labels.device)
    return (
        torch.where(present, (0.9 - lengths).relu().square(), 0.5 * (lengths - 0.1).relu().square())
        .sum(1)
        .mean()
    )


class ClassCapsules(nn.Module):
    """From maps of TYPES × DIMENSIONS channels at any number of positions to class scores."""

    def __init__(self, positions: int, num_classes: int, routings: int) -> None:
        super().__init__()
        if routings < 1:
            raise ValueError(f"routings must be at least 1, not {routings}")
        self.routings = routings
        self.transforms = nn.Parameter(
            0.05 * torch.randn(TYPES * positions, num_classes, DIMENSIONS, DIMENSIONS)
        )

    def forward(self, maps: Tensor) -> Tensor:
        with torch.autocast(maps.device.type, enabled=False):  # short vectors need float32
            primary = (
                maps.to(self.transforms.dtype)
                .flatten(2)
                .unflatten(1, (TYPES, DIMENSIONS))
                .mT.flatten(1, 2)
            )
            capsules = self.route(squash(primary))
            return 0.5 * (capsules.square().sum(-1) + 1e-20).log()

    def route(self, primary: Tensor) -> Tensor:
        """(N, primary capsules, DIMENSIONS) to (N, classes, DIMENSIONS)."""
        votes = torch.einsum("ijde,nie->njid", self.transforms, primary).contiguous()
        agreement = votes.new_zeros(votes.shape[:3])
        for remaining in reversed(range(self.routings)):
            capsules = squash(agreement.softmax(dim=1)[:, :, None] @ votes)
            if remaining:
                agreement = agreement + (votes @ capsules.mT)[..., 0]
        return capsules[:, :, 0]


class ImageCapsNet(nn.Module):
    """Four strided convolutions, then class capsules.

    Takes (N, 3, H, W) images in [0, 1], and returns (N, num_classes) scores.

    Args:
        num_classes: The number of classes.
        input_size: H and W, in pixels.
        routings: The iterations of routing by agreement.
    """

    def __init__(self, num_classes: int, input_size: int = 128, routings: int = 3) -> None:
        super().__init__()
        # Without batch normalisation the class capsules start with almost no length.
        self.features = nn.Sequential(
            *(
                nn.Sequential(nn.Conv2d(channels, 128, 3, 2, 1), nn.BatchNorm2d(128), nn.ReLU(True))
                for channels in (3, 128, 128)
            ),
            nn.Conv2d(128, TYPES * DIMENSIONS, 3, 2, 1),
        )
        self.capsules = ClassCapsules((-(-input_size // 16)) ** 2, num_classes, routings)

    def forward(self, images: Tensor) -> Tensor:
        return self.capsules(self.features(images))


class VectorCapsNet(nn.Module):
    """A dense layer and a 1-D convolution, then class capsules.

    Takes (N, in_features) vectors, and returns (N, num_classes) scores.

    Args:
        num_classes: The number of classes.
        in_features: The length of a feature vector.
        routings: The iterations of routing by agreement.
    """

    def __init__(self, num_classes: int, in_features: int, routings: int = 3) -> None:
        super().__init__()
        self.hidden = nn.Linear(in_features, 128)
        self.primary = nn.Conv1d(1, TYPES * DIMENSIONS, 3, 2, 1)
        self.capsules = ClassCapsules(64, num_classes, routings)

    def forward(self, features: Tensor) -> Tensor:
        return self.capsules(self.primary(self.hidden(features).relu()[:, None]))
