from torch import nn


class TinyNet(nn.Sequential):
    def __init__(self, num_classes, width):
        super().__init__(
            nn.Conv2d(3, width, 5, stride=2),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(16),
            nn.Flatten(),
            nn.Linear(width * 16 * 16, num_classes),
        )
