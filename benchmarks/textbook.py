"""The networks and the training loop as a PyTorch tutorial would write them.

Prints training images a second: for the steps alone, then with validation on a quarter as many
images, as in a fold of the subject protocol. It shares no code with adbench.
"""

import sys
import time

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class AttentionPool(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Conv2d(channels, 1, 1)
        self.max, self.mean = nn.MaxPool2d(2), nn.AvgPool2d(2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x * torch.sigmoid(self.gate(x))
        return torch.cat([self.max(x), self.mean(x)], 1)


def head(*widths: int) -> list[nn.Module]:
    first, second, third = (nn.Linear(widths[i], widths[i + 1]) for i in range(3))
    return [nn.Flatten(), first, nn.ReLU(), second, nn.ReLU(), third]


def cnn3() -> tuple[nn.Module, torch.optim.Optimizer]:
    layers: list[nn.Module] = []
    for channels, filters in ((3, 16), (16, 32), (32, 64)):
        layers += [
            nn.Conv2d(channels, filters, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Dropout(0.25),
        ]
    net = nn.Sequential(*layers, *head(16384, 128, 64, 4))
    return net, torch.optim.Adam(net.parameters())


def frcnn() -> tuple[nn.Module, torch.optim.Optimizer]:
    layers: list[nn.Module] = []
    for channels, filters in ((3, 200), (400, 100)):
        layers += [nn.Conv2d(channels, filters, 3), nn.ReLU(), AttentionPool(filters)]
    net = nn.Sequential(*layers, *head(180000, 100, 50, 4))
    return net, torch.optim.SGD(net.parameters(), lr=0.001)


def main(name: str, batch_size: int, steps: int) -> None:
    net, optimizer = {"cnn3": cnn3, "frcnn": frcnn}[name]()
    count = batch_size * (steps + 1)
    data = TensorDataset(torch.rand(count, 3, 128, 128), torch.randint(4, (count,)))
    for step, (images, labels) in enumerate(DataLoader(data, batch_size, shuffle=True)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(net(images), labels).backward()
        optimizer.step()
        if step == 0:  # the first step only warms up
            started = time.perf_counter()
    trained = time.perf_counter()
    net.eval()
    with torch.no_grad():
        for images in data.tensors[0][: batch_size * steps // 4].split(batch_size):
            net(images)
    print(*(batch_size * steps / (end - started) for end in (trained, time.perf_counter())))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
