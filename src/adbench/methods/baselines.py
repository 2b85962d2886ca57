"""Methods that a network should beat before anyone is impressed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from adbench.data.batches.samples import Samples, to_unit
from adbench.data.cohort import person_column
from adbench.errors import InputError, listing
from adbench.methods.base import RULED_OUT, DataSized, Method
from adbench.stages.capabilities import Restricted
from adbench.training.fit import FitRecord, Training

if TYPE_CHECKING:
    from adbench.data.batches.datamodule import FoldDataModule


def _certain(labels: Tensor, num_classes: int) -> Tensor:
    return (labels[:, None] != torch.arange(num_classes, device=labels.device)).float() * RULED_OUT


class Majority(Method):
    """Always the class with the most training images."""

    reads_images = False
    label: Tensor

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.register_buffer("label", torch.tensor(0))

    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        self.label = data.train.labels.bincount().argmax()
        return FitRecord()

    def forward(self, images: Tensor) -> Tensor:
        return _certain(self.label.expand(images.shape[0]), self.num_classes)


class NearestNeighbour(Method, DataSized, Restricted):
    """The class of the training image with the closest raw pixels. Its weights are those images."""

    blocks_gradients = "the choice of a nearest neighbour"
    pixels: Tensor
    labels: Tensor

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.register_buffer("pixels", torch.empty(0, dtype=torch.uint8))
        self.register_buffer("labels", torch.empty(0, dtype=torch.int64))
        self._known: tuple[Tensor, Tensor, Tensor] | None = (
            None  # the pixels, as floats, and their lengths
        )

    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        images, self.labels = data.train[:]
        self.pixels = images.flatten(1)
        return FitRecord()

    def forward(self, images: Tensor) -> Tensor:
        if self._known is None or self._known[0] is not self.pixels:
            values = to_unit(self.pixels)
            self._known = self.pixels, values, values.square().sum(1)
        _, values, lengths = self._known
        # The squared distance, less the query's own squared length, which ranks nothing.
        distances = lengths[:, None] - 2 * (values @ images.flatten(1).T)
        return _certain(self.labels[distances.argmin(0)], self.num_classes)


class _Logistic(Method):
    """``C`` is scikit-learn's inverse penalty."""

    def __init__(self, num_classes: int, width: int, C: float) -> None:
        super().__init__()
        if not C > 0:
            raise InputError(f"model.C must be positive, not {C}.")
        self.C = C
        self.scores = torch.nn.Linear(width, num_classes)

    @torch.no_grad()
    def _regress(self, features: Tensor, labels: Tensor, weights: Tensor) -> None:
        """Centres the features in place."""
        mean = features.mean(0)
        regression = LogisticRegression(alpha=1 / self.C, max_iter=1000).fit(
            features.sub_(mean).numpy(), labels.numpy(), sample_weight=weights.numpy()
        )
        # With two classes scikit-learn scores the second against a first that is fixed at zero.
        present = torch.from_numpy(regression.classes_)
        scored = present[-len(regression.coef_) :]
        slopes = torch.from_numpy(regression.coef_).float()
        self.scores.weight.zero_()[scored] = slopes
        self.scores.bias.fill_(RULED_OUT)[present] = 0
        self.scores.bias[scored] = torch.from_numpy(regression.intercept_).float() - slopes @ mean


class Linear(_Logistic):
    """Logistic regression on centred pixels."""

    def __init__(self, num_classes: int, input_size: int, C: float) -> None:
        super().__init__(num_classes, input_size**2, C)

    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        (images, labels), weights = data.train[:], data.class_weights()
        self._regress(to_unit(images).flatten(1), labels, weights[labels])
        return FitRecord(class_weights=weights.tolist())

    def forward(self, images: Tensor) -> Tensor:
        return self.scores(images.flatten(1))


class Demographics(_Logistic):
    """Logistic regression on age, its square and sex. It takes (N, 2): years, and 1 for one sex.

    An unknown value is NaN, and counts as the training rows' mean.
    """

    reads_images, needs = False, ("age", "sex")
    mean: Tensor

    def __init__(self, num_classes: int, C: float) -> None:
        super().__init__(num_classes, 3, C)
        self.register_buffer("mean", torch.zeros(2))
        self.sex_codes = {"F": 0, "M": 1}

    def inputs(self, samples: Samples, batch_size: int) -> Iterator[Tensor]:
        sex = samples.table["sex"].map(self.sex_codes)
        if sex.isna().all() and (stated := samples.table["sex"].dropna().unique()).size > 1:
            raise InputError(
                f"Sex is written as {listing(self.sex_codes)} for the training people, but as "
                f"{listing(stated)} for the test people. Write it in one way."
            )
        values = torch.tensor(samples.table[["age"]].assign(sex=sex).to_numpy("float32"))
        return iter(values.split(batch_size))

    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        # However they are spelt, the two commonest values are the sexes, and any other is unknown.
        people = data.train.table.drop_duplicates(person_column(data.train.table))
        if sexes := sorted(people["sex"].value_counts().index[:2]):
            self.sex_codes = {sex: code for code, sex in enumerate(sexes)}
        facts, labels = next(self.inputs(data.train, len(data.train))), data.train.labels
        weights, table = data.class_weights(), data.train.table
        self.mean = facts.nanmean(0).nan_to_num()
        # The penalty is weighed against people, however many slices each of them has.
        self._regress(
            self._terms(facts),
            labels,
            weights[labels] * table[person_column(table)].nunique() / len(table),
        )
        codes = {f"code_of_sex_{sex}": float(code) for sex, code in self.sex_codes.items()}
        return FitRecord(class_weights=weights.tolist(), details=codes)

    def _terms(self, facts: Tensor) -> Tensor:
        years, sex = (facts - self.mean).nan_to_num().T
        return torch.stack([years / 10, (years / 20) ** 2, sex], 1)

    def forward(self, facts: Tensor) -> Tensor:
        return self.scores(self._terms(facts))
