"""Arafa et al.'s two networks: a small CNN from scratch, and a fine-tuned VGG16."""

from torch import Tensor, nn

from adbench.nets.layers import (
    Dropout,
    Flatten,
    PooledConv,
    flatten_channels_last,
    initialise_like_keras,
    with_fast_convolutions,
)
from adbench.nets.pretrained import Normalise, timm_model


class ArafaCNN(nn.Module):
    def __init__(self, num_classes: int, input_size: int = 64, dropout: float = 0) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(
                PooledConv(channels, filters, pool)
                for channels, filters, pool in ((3, 32, 3), (32, 64, 2), (64, 128, 2))
            )
        )
        self.head = nn.Sequential(
            Dropout(dropout), nn.Linear(128 * (input_size // 12) ** 2, num_classes)
        )
        initialise_like_keras(self)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(flatten_channels_last(self.features(images)))


class VGG16(nn.Module):
    """ImageNet's convolutions, of which only the last trains, under three new dense layers."""

    _LAST_CONVOLUTION = 28  # block5_conv3

    def __init__(
        self, num_classes: int, input_size: int = 64, dropout: float = 0.2, pretrained: bool = True
    ) -> None:
        super().__init__()
        source = timm_model("vgg16.tv_in1k", pretrained)
        self.normalise = Normalise(source.pretrained_cfg["mean"], source.pretrained_cfg["std"])
        self.features = with_fast_convolutions(source.features)
        self.features[: self._LAST_CONVOLUTION].requires_grad_(False)
        self.head = nn.Sequential(
            nn.Linear(512 * (input_size // 32) ** 2, 256),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(256, 128),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(128, num_classes),
        )
        initialise_like_keras(self.head)

    def frozen_and_trained(self) -> tuple[nn.Module, nn.Module]:
        """The network as two steps, so that unchanging images need pass the first only once."""
        cut, layers = self._LAST_CONVOLUTION, list(self.features)
        return nn.Sequential(self.normalise, *layers[:cut]), nn.Sequential(
            *layers[cut:], Flatten(), self.head
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.head(flatten_channels_last(self.features(self.normalise(images))))
