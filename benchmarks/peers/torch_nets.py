"""The networks as a PyTorch tutorial would write them. Only the largest shares code with adbench."""

import torch
from torch import nn


def head(*widths):
    first, second, third = (nn.Linear(widths[i], widths[i + 1]) for i in range(3))
    return [nn.Flatten(), first, nn.ReLU(), second, nn.ReLU(), third]


def cnn3():
    layers = []
    for channels, filters in ((3, 16), (16, 32), (32, 64)):
        layers += [
            nn.Conv2d(channels, filters, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Dropout(0.25),
        ]
    return nn.Sequential(*layers, *head(16384, 128, 64, 4))


def arafa_cnn():
    layers = []
    for channels, filters, pool in ((3, 32, 3), (32, 64, 2), (64, 128, 2)):
        layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU(True), nn.MaxPool2d(pool)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(3200, 4))


def cnn3d():
    layers = []
    for channels, filters in ((1, 8), (8, 16), (16, 32), (32, 64), (64, 128)):
        layers += [
            nn.Conv3d(channels, filters, 3, padding=1),
            nn.BatchNorm3d(filters),
            nn.ReLU(True),
            nn.MaxPool3d(2, ceil_mode=True),
        ]
    return nn.Sequential(*layers, nn.Dropout(), *head(4608, 1300, 50, 4))


def denseinceps115():
    """adbench's own module, which is plain PyTorch until speed_up has seen it."""
    from adbench.nets.denseinceps import DenseIncepS115

    return DenseIncepS115(4)


class AttentionPool(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.gate = nn.Conv2d(channels, 1, 1)

    def forward(self, x):
        x = x * torch.sigmoid(self.gate(x))
        return torch.cat([nn.functional.max_pool2d(x, 2), nn.functional.avg_pool2d(x, 2)], 1)


def frcnn():
    layers = []
    for channels, filters in ((3, 200), (400, 100)):
        layers += [nn.Conv2d(channels, filters, 3), nn.ReLU(), AttentionPool(filters)]
    return nn.Sequential(*layers, *head(180000, 100, 50, 4))


def squash(s):
    norm = s.norm(dim=-1, keepdim=True)
    return s * norm / (1 + norm**2)


class Capsules(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(0.05 * torch.randn(512, 4, 8, 8))

    def forward(self, x):
        primary = squash(x.reshape(len(x), 8, 8, -1).transpose(2, 3).reshape(len(x), 512, 8))
        votes = torch.einsum("ijde,nie->nijd", self.weight, primary)
        logits = torch.zeros_like(votes[..., :1])
        for _ in range(3):
            capsules = squash((logits.softmax(2) * votes).sum(1, keepdim=True))
            logits = logits + (votes * capsules).sum(-1, keepdim=True)
        return capsules[:, 0].norm(dim=-1)


def capsnet():
    layers = []
    for channels in (3, 128, 128):
        layers += [nn.Conv2d(channels, 128, 3, 2, 1), nn.BatchNorm2d(128), nn.ReLU(True)]
    return nn.Sequential(*layers, nn.Conv2d(128, 64, 3, 2, 1), Capsules())


def margin_loss(lengths, labels):
    present = nn.functional.one_hot(labels, 4)
    losses = (
        present * (0.9 - lengths).relu() ** 2 + 0.5 * (1 - present) * (lengths - 0.1).relu() ** 2
    )
    return losses.sum(1).mean()
