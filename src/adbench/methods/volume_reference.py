"""The reference method in three dimensions, for aligned volumes. docs/reference.md explains it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from adbench.errors import InputError, listing
from adbench.methods.base import Frozen, Method
from adbench.methods.calibration import Calibration
from adbench.methods.inner_validation import InnerValidation
from adbench.methods.reference import check_candidates
from adbench.methods.reuse import Reuse
from adbench.stages.volume_measures import VOLUME_MEASURES, VolumeMeasures
from adbench.training.fit import FitRecord, Training

if TYPE_CHECKING:
    from adbench.data.batches.datamodule import FoldDataModule


class VolumeReference(Method):
    """From aligned brains (N, 1, D, H, W) to scores, by ridge heads on maps of their tissues."""

    input_kinds = ("volume",)

    def __init__(
        self,
        num_classes: int,
        measures: Sequence[str],
        focuses: Sequence[float],
        penalties: Sequence[float],
        penalty_factor: float = 1,
    ) -> None:
        super().__init__()
        penalties = [penalty * penalty_factor for penalty in penalties]
        check_candidates(measures, focuses, penalties)
        if not (names := [name for name in measures if name in VOLUME_MEASURES]):
            raise InputError(
                f"On aligned volumes, model.measures needs one of {listing(VOLUME_MEASURES)}. "
                "model.aligned=null measures their slices instead."
            )
        self.focuses, self.penalties = focuses, penalties
        self.measures = VolumeMeasures(names)
        self.head = nn.Linear(sum(self.measures.widths.values()), num_classes)
        self.calibration = Calibration()

    def forward(self, brains: Tensor) -> Tensor:
        return self.calibration(self.head(self.measures(brains)))

    def frozen_and_trained(self) -> tuple[Frozen, nn.Module]:
        frozen = Frozen(self.measures, f"volume measures {self.measures.widths}")
        return frozen, nn.Sequential(self.head, self.calibration)

    @torch.no_grad()
    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        reuse, widths = Reuse(), self.measures.widths
        features = torch.cat(self.frozen_and_trained()[0].of_fold(data, training, reuse))
        by_measure = dict(zip(widths, features.split(list(widths.values()), 1), strict=True))
        slopes, record = InnerValidation.of(data, training.seed).averaged_heads(
            by_measure, self.focuses, self.penalties, self.calibration
        )
        self.head.weight.copy_(torch.cat(list(slopes.values()), 1))
        self.head.bias.copy_(-self.head.weight @ features.mean(0))
        record.reused_seconds = reuse.saved_seconds
        record.procedure = (
            f"Each aligned brain was measured in three dimensions ({listing(widths)}) and scored by ridge "
            "heads. The heads and calibration were fitted and chosen on the whole training side, by an "
            "inner cross-validation."
        )
        return record
