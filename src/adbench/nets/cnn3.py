"""The three-convolution network of Ullah and Jamjoom."""

from torch import Tensor, nn

from adbench.nets.layers import PooledConv, flatten_channels_last, initialise_like_keras


class CNN3(nn.Module):
    def __init__(self, num_classes: int, input_size: int = 128, dropout: float = 0.25) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(
                PooledConv(channels, filters, 2, dropout)
                for channels, filters in ((3, 16), (16, 32), (32, 64))
            )
        )
        self.head = nn.Sequential(
            nn.Linear(64 * (input_size // 8) ** 2, 128),
            nn.ReLU(),
            nn.Linear(128, 64),
            nn.ReLU(),
            nn.Linear(64, num_classes),
        )
        initialise_like_keras(self)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(flatten_channels_last(self.features(images)))
