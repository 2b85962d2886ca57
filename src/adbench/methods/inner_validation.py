"""Ridge heads that are chosen and calibrated by a cross-validation inside the training side."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from adbench.data.batches.samples import balancing_weights
from adbench.data.cohort import person_column
from adbench.data.splitting.splits import TEST, subject_folds
from adbench.evaluation.metrics import macro_auroc
from adbench.methods.calibration import Calibration
from adbench.stages.ridge import ridge_heads
from adbench.training.fit import FitRecord

if TYPE_CHECKING:
    from adbench.data.batches.datamodule import FoldDataModule

INNER_FOLDS = 5
KEPT_SHARE = 0.25  # of the candidates; with few people the single best is mostly luck


@dataclass(frozen=True)
class InnerValidation:
    """Over the training and validation samples together: its own folds do the validating."""

    labels: Tensor
    people: np.ndarray
    num_classes: int
    seed: int
    first_validation: int = 0  # the validation samples come last

    @classmethod
    def of(cls, data: FoldDataModule, seed: int) -> InnerValidation:
        table = pd.concat([data.train.table, data.val.table])
        labels = torch.cat([data.train.labels, data.val.labels])
        return cls(
            labels, table[person_column(table)].to_numpy(), data.num_classes, seed, len(data.train)
        )

    @property
    def targets(self) -> Tensor:
        return F.one_hot(self.labels, self.num_classes).float()

    @property
    def judged(self) -> np.ndarray:
        """The samples that may choose and calibrate. A class of two or three would only add noise."""
        people = pd.Series(self.people).groupby(self.labels.numpy()).transform("nunique")
        plentiful = people.to_numpy() >= INNER_FOLDS
        return plentiful | (len(self.labels[plentiful].unique()) < 2)

    def scores(
        self, features: Tensor, focuses: Sequence[float], penalties: Sequence[float]
    ) -> Tensor:
        """(focuses × penalties, samples, classes), by heads that did not train on the sample's person."""
        table = pd.DataFrame({"subject": self.people.astype(str), "label": self.labels.numpy()})
        unseen = torch.zeros(len(focuses), len(penalties), *self.targets.shape)
        for roles in subject_folds(table, min(INNER_FOLDS, len(set(self.people))), 0, self.seed):
            held = torch.from_numpy(roles == TEST)
            known = features[~held]
            slopes = ridge_heads(known, self.targets[~held], focuses, penalties)
            unseen[:, :, held] = (slopes @ (features[held] - known.mean(0)).T).mT
        return unseen.flatten(0, 1)

    def aurocs(self, unseen: Tensor) -> Tensor:
        judged = self.judged
        labels = self.labels[judged].numpy()
        return torch.tensor([macro_auroc(labels, each[judged].numpy()) for each in unseen])

    def calibrate(self, calibration: Calibration, unseen: Tensor) -> list[float]:
        """Fit it to (samples, classes) scores. Returns the class weights that it stands for."""
        judged = self.judged
        labels, people = self.labels[judged], self.people[judged]
        calibration.fit_to(unseen[judged], labels, people, np.flatnonzero(judged), are_logits=False)
        return balancing_weights(labels, self.num_classes).tolist()

    def averaged_heads(
        self,
        features: dict[str, Tensor],
        focuses: Sequence[float],
        penalties: Sequence[float],
        calibration: Calibration,
    ) -> tuple[dict[str, Tensor], FitRecord]:
        """Average the best candidates, each one measure, focus and penalty, and fit the calibration.

        Returns each measure's (classes, features) slopes, which apply to its features less their mean.
        """
        unseen = torch.cat([self.scores(each, focuses, penalties) for each in features.values()])
        aurocs = self.aurocs(unseen)
        kept = aurocs.argsort(descending=True, stable=True)[
            : max(1, round(KEPT_SHARE * len(aurocs)))
        ]
        weights, spreads = torch.zeros(len(aurocs)), unseen[kept].square().mean((1, 2)).sqrt()
        # With one person a class, the inner heads score nothing, and nothing is known of the fit.
        weights[kept] = torch.where(spreads > 1e-6, 1 / spreads / len(kept), 0)
        by_measure = dict(zip(features, weights.view(len(features), -1), strict=True))
        slopes = {
            name: torch.tensordot(
                own, ridge_heads(features[name], self.targets, focuses, penalties).flatten(0, 1), 1
            )
            for name, own in by_measure.items()
        }
        candidates = zip(product(features, focuses, penalties), aurocs, weights, strict=True)
        averaged = torch.tensordot(weights, unseen, 1)
        return slopes, FitRecord(
            class_weights=self.calibrate(calibration, averaged),
            validation_scores=calibration(averaged[self.first_validation :]),
            details={f"{name}_heads": int(own.count_nonzero()) for name, own in by_measure.items()},
            candidates=[
                dict(zip(("measure", "focus", "penalty"), each, strict=True))
                | {"inner_auroc": float(auroc), "kept": bool(weight)}
                for each, auroc, weight in candidates
            ],
        )
