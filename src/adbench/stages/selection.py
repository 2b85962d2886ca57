"""Wrapper feature selection: a swarm looks for the mask under which a ridge head errs least on other rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from adbench.errors import InputError
from adbench.stages.ridge import ridge_slopes
from adbench.stages.swarms import Swarm

_INNER_FOLDS = 5
_PENALTIES = (0.03, 0.3, 3, 30, 300)  # in units of a row's mean squared length
_SIZE_WEIGHT = 0.01


@dataclass(frozen=True)
class RidgeFitness:
    """``0.99 × error + 0.01 × share kept``. The error is a ridge head's, squared and cross-validated.

    The heads are fitted once, on all features, and a mask silences some of their inputs. So keeping none
    has an error of 1, and no small mask can win by luck, as it does when each gets a fit of its own.
    """

    contributions: Tensor  # (features, held-out scores)
    targets: Tensor  # for those scores

    @classmethod
    def of(cls, features: Tensor, labels: Tensor, inner_fold: Tensor) -> RidgeFitness:
        features = features / features.square().sum(1).mean().sqrt().clamp_min(1e-12)
        targets = F.one_hot(labels.unique(return_inverse=True)[1]).float()
        targets = targets @ _contrasts(targets.shape[1])
        fits = [_fit_without(features, targets, inner_fold == each) for each in inner_fold.unique()]
        errors = sum(
            (values @ slopes.mT - wanted).square().sum((1, 2)) for values, slopes, wanted in fits
        )
        best = torch.as_tensor(errors).argmin()
        return cls(
            torch.cat(
                [(values[:, None] * slopes[best]).flatten(0, 1) for values, slopes, _ in fits]
            ).T,
            torch.cat([wanted.flatten() for *_, wanted in fits]),
        )

    def __call__(self, masks: Tensor) -> Tensor:
        """One value for each row of a boolean (masks, features) tensor."""
        kept = masks.float()
        errors = (kept @ self.contributions - self.targets).square().sum(1)
        errors /= self.targets.square().sum().clamp_min(1e-12)
        return (1 - _SIZE_WEIGHT) * errors + _SIZE_WEIGHT * kept.mean(1)


def _contrasts(classes: int) -> Tensor:
    """(classes, classes - 1). Centred indicators add up to 0, so one column fewer holds them whole."""
    return torch.linalg.eigh(torch.eye(classes) - 1 / classes).eigenvectors[:, 1:]


def _fit_without(features: Tensor, targets: Tensor, held: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The held rows' features, the others' slopes (penalties, targets, features), the held targets."""
    features, targets = (each - each[~held].mean(0) for each in (features, targets))
    return features[held], ridge_slopes(features[~held], targets[~held], _PENALTIES), targets[held]


@dataclass(frozen=True)
class Selector:
    """A feature is kept where the swarm's best position lies above the threshold."""

    swarm: Swarm
    threshold: float
    most_images: int = 1024

    def __post_init__(self) -> None:
        if not self.swarm.low < self.threshold < self.swarm.high:
            raise ValueError("the threshold must lie between the swarm's bounds")

    def select(
        self,
        fitness: RidgeFitness,
        seed: int,
        progress: Callable[[float], None] = lambda share: None,
    ) -> Tensor:
        search = self.swarm.search(
            lambda positions: fitness(positions > self.threshold), len(fitness.contributions), seed
        )
        for iteration, members in enumerate(search, start=1):
            best = members.best
            progress(iteration / self.swarm.iterations)
        return (best > self.threshold) | (best == best.max())  # never empty

    def fitness(
        self, features: Tensor, labels: Tensor, units: pd.Series, seed: int
    ) -> RidgeFitness:
        """From a sample of the training rows. Those of one unit, such as a person, are held out together."""
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(labels))
        # Each class's first row comes first, so that the sample lacks none.
        rows = rows[pd.Series(labels[rows]).duplicated().argsort(kind="stable")][: self.most_images]
        unit, names = pd.factorize(units.iloc[rows])
        if len(names) < 2:
            raise InputError("Selecting features needs at least two people on the training side.")
        return RidgeFitness.of(features[rows], labels[rows], torch.from_numpy(unit % _INNER_FOLDS))
