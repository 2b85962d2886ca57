"""Methods that a network should beat before anyone is impressed."""

import torch
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from adbench.data.datamodule import SliceDataModule
from adbench.data.rows import to_unit
from adbench.errors import InputError
from adbench.methods.base import RULED_OUT, DataSized, FitRecord, Method, Training


def _certain(labels: Tensor, num_classes: int) -> Tensor:
    return (1.0 - F.one_hot(labels, num_classes)) * RULED_OUT


class Majority(Method):
    """Always the class with the most training images."""

    label: Tensor

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.register_buffer("label", torch.tensor(0))

    def fit(self, data: SliceDataModule, training: Training) -> FitRecord:
        self.label = data.train.labels.bincount().argmax()
        return FitRecord()

    def forward(self, images: Tensor) -> Tensor:
        return _certain(self.label.expand(len(images)), self.num_classes)


class NearestNeighbour(Method, DataSized):
    """The class of the training image with the closest raw pixels. Its weights are those images."""

    pixels: Tensor
    labels: Tensor

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.register_buffer("pixels", torch.empty(0, dtype=torch.uint8))
        self.register_buffer("labels", torch.empty(0, dtype=torch.int64))

    def fit(self, data: SliceDataModule, training: Training) -> FitRecord:
        images, self.labels = data.train[:]
        self.pixels = images.flatten(1)
        return FitRecord()

    def forward(self, images: Tensor) -> Tensor:
        queries = images.flatten(1)
        # The squared distance, less the query's own squared length, which ranks nothing.
        distances = [
            known.square().sum(1) - 2 * queries @ known.T
            for known in map(to_unit, self.pixels.split(512))
        ]
        return _certain(self.labels[torch.cat(distances, 1).argmin(1)], self.num_classes)


class Linear(Method):
    """Logistic regression on centred pixels. ``C`` is scikit-learn's inverse penalty."""

    def __init__(self, num_classes: int, input_size: int, C: float) -> None:
        super().__init__()
        if not C > 0:
            raise InputError(f"model.C must be positive, not {C}.")
        self.C = C
        self.scores = torch.nn.Linear(input_size**2, num_classes)

    @torch.no_grad()
    def fit(self, data: SliceDataModule, training: Training) -> FitRecord:
        images, labels = data.train[:]
        pixels = to_unit(images).flatten(1)
        mean = pixels.mean(0)
        weights = data.class_weights()
        regression = LogisticRegression(C=self.C, max_iter=1000).fit(
            pixels.sub_(mean).numpy(), labels.numpy(), sample_weight=weights[labels].numpy()
        )
        # With two classes scikit-learn scores the second against a first that is fixed at zero.
        present = torch.from_numpy(regression.classes_)
        scored = present[-len(regression.coef_) :]
        slopes = torch.from_numpy(regression.coef_).float()
        self.scores.weight.zero_()[scored] = slopes
        self.scores.bias.fill_(RULED_OUT)[present] = 0
        self.scores.bias[scored] = torch.from_numpy(regression.intercept_).float() - slopes @ mean
        return FitRecord(class_weights=weights.tolist())

    def forward(self, images: Tensor) -> Tensor:
        return self.scores(images.flatten(1))
