"""A frozen encoder under a regularised linear head."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from adbench.errors import InputError
from adbench.methods.base import Frozen, Method
from adbench.methods.calibration import Calibration
from adbench.methods.inner_validation import InnerValidation
from adbench.methods.reuse import Reuse
from adbench.stages.extractors import ImageNetFeatures
from adbench.stages.ridge import ridge_heads
from adbench.training.fit import FitRecord, Training

if TYPE_CHECKING:
    from adbench.data.batches.datamodule import FoldDataModule


class _MeanOverSlices(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, scans: Tensor) -> Tensor:
        features = self.encoder(scans.flatten(0, 2)[:, None])
        return features.unflatten(0, (scans.shape[0], -1)).mean(1)


class LinearProbe(Method):
    """From scans (N, 1, slices, H, W) to scores, by a ridge head on the mean of their slices' features."""

    input_kinds = ("scan",)

    def __init__(
        self, num_classes: int, encoder: ImageNetFeatures, penalties: Sequence[float]
    ) -> None:
        super().__init__()
        if isinstance(penalties, int | float) or min(penalties, default=0) <= 0:
            raise InputError("model.penalties is a list of numbers above 0.")
        self.penalties, self._encoder = penalties, (encoder.name, encoder.input_size)
        self.features = _MeanOverSlices(encoder)
        self.head = nn.Linear(encoder.width, num_classes)
        self.calibration = Calibration()

    def forward(self, scans: Tensor) -> Tensor:
        return self.calibration(self.head(self.features(scans)))

    @torch.no_grad()
    def check(self, batch: Tensor, num_classes: int) -> None:
        self(batch[:1, :, :1])

    def frozen_and_trained(self) -> tuple[Frozen, nn.Module]:
        frozen = Frozen(self.features, f"the mean of {self._encoder}")
        return frozen, nn.Sequential(self.head, self.calibration)

    @torch.no_grad()
    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        reuse, inner = Reuse(), InnerValidation.of(data, training.seed)
        features = torch.cat(self.frozen_and_trained()[0].of_fold(data, training, reuse))
        unseen = inner.scores(features, [0], self.penalties)
        aurocs = inner.aurocs(unseen).nan_to_num().tolist()
        # Of equally good heads, the most regularised.
        _, penalty, best = max(zip(aurocs, self.penalties, range(len(aurocs)), strict=True))
        slopes = ridge_heads(features, inner.targets, [0], [penalty])[0, 0]
        self.head.weight.copy_(slopes)
        self.head.bias.copy_(-slopes @ features.mean(0))
        return FitRecord(
            class_weights=inner.calibrate(self.calibration, unseen[best]),
            validation_scores=self.calibration(unseen[best, inner.first_validation :]),
            reused_seconds=reuse.saved_seconds,
            details={"penalty": penalty},
            candidates=[
                {"penalty": each, "inner_auroc": auroc}
                for each, auroc in zip(self.penalties, aurocs, strict=True)
            ],
            procedure=(
                f"Features from a frozen {self._encoder[0]} were averaged over each scan's slices, and "
                "scored by a ridge regression. Its penalty and calibration were chosen on the whole "
                "training side, by an inner cross-validation."
            ),
        )
