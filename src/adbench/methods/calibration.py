"""A temperature and an offset for each class, fitted on validation subjects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.optimize import brentq, minimize
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp, softmax
from torch import Tensor

from adbench.data.batches.samples import Samples
from adbench.data.cohort import person_column, scan_numbers
from adbench.methods.base import DataSized

_LARGEST_SCORE = 1000
# What the standard deviation of the calibrated scores may be. The least is above zero, to keep the
# order that training learnt, however weak it proves.
_SPREADS = np.geomspace(0.05, 100, 90)
_TRUST = 0.8  # the prior probability that a network's own temperature is right
_CLEAR_BIAS = 3  # squared standard errors; a smaller bias towards a class may be luck
_ROUNDS = 3


class Calibration(DataSized):
    """The identity until it is fitted.

    AUROC judges only the order of scores, so the epoch with the best one may still predict one class
    for everyone, and be too sure or not sure enough. What is calibrated is the probability that is
    reported for a person: the mean over the slices of a scan, with classes weighted equally.
    """

    scale: Tensor
    offset: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("offset", torch.zeros(()))

    def forward(self, scores: Tensor) -> Tensor:
        return scores * self.scale + self.offset

    def fit(self, scores: Tensor, rows: Samples) -> None:
        """Change a network's (slices, classes) scores as far as these people show to be needed."""
        people = rows.table[person_column(rows.table)].to_numpy()
        self.fit_to(scores, rows.labels, people, scan_numbers(rows.table), are_logits=True)

    def fit_to(
        self,
        scores: Tensor,
        labels: Tensor,
        people: np.ndarray,
        scans: np.ndarray,
        are_logits: bool,
    ) -> None:
        """Unless the scores ``are_logits``, nothing speaks for leaving them as they are."""
        present, numbers = np.unique(labels.numpy(force=True), return_inverse=True)
        if len(present) < 2:
            return
        every = scores.double().numpy(force=True)
        known = _Validation.of(every[:, present], numbers, people, scans)
        # A larger scale would magnify float32's rounding, in a network that learnt nothing.
        most = _LARGEST_SCORE / max(np.abs(known.scores).max(), 1e-9)
        scales = np.minimum(_SPREADS / known.spread, most)
        scale, share, trust = np.median(scales), 1.0, 0.0
        if are_logits:
            scale, share, trust = 1, known.bias_beyond_luck(), _TRUST
        for _ in range(_ROUNDS):
            shift = share * known.balancing_offsets(scale) / scale
            scale = known.best_scale(shift, scales, trust)

        offset = np.zeros(every.shape[1])
        offset[present] = share * known.balancing_offsets(scale)
        rivals = logsumexp(known.scores * scale + offset[present], axis=1)
        # Nothing here constrains a class that is too small to validate, and unchecked it can win
        # every image. It gets the share that Laplace's rule gives to something never yet seen.
        for absent in np.setdiff1d(np.arange(len(offset)), present):
            log_odds = every[:, absent] * scale - rivals
            offset[absent] = _offset_for(log_odds, 1 / (len(set(people)) + 2))
        self.scale = torch.tensor(float(scale)).to(self.scale)
        self.offset = torch.from_numpy(offset).to(self.offset)


@dataclass(frozen=True)
class _Validation:
    scores: np.ndarray  # (slices, classes)
    average: csr_array  # from slices to scans
    labels: np.ndarray  # of the scans
    weights: np.ndarray  # of the scans; they add up to 1, equally over classes and their people
    people: float  # how many people of equal weight would tell as much

    @classmethod
    def of(
        cls, scores: np.ndarray, labels: np.ndarray, people: np.ndarray, scans: np.ndarray
    ) -> _Validation:
        table = pd.DataFrame({"scan": scans, "label": labels, "person": people})
        scan = table.groupby(["scan", "label"]).ngroup().to_numpy()
        average = csr_array((1 / np.bincount(scan)[scan], (scan, np.arange(len(scan)))))
        table = table.groupby(scan).first()
        shares = 1 / table.groupby(["label", "person"]).transform("size")
        weights = shares / shares.groupby(table["label"]).transform("sum") / scores.shape[1]
        effective = 1 / np.square(weights.groupby(table["person"]).sum()).sum()
        return cls(scores, average, table["label"].to_numpy(), weights.to_numpy(), effective)

    @property
    def spread(self) -> float:
        relative = self.scores - self.scores.mean(axis=1, keepdims=True)
        return max(float(np.std(relative - relative.mean(axis=0))), 1e-9)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self.average @ softmax(scores, axis=1)

    def best_scale(self, shift: np.ndarray, scales: np.ndarray, trust: float) -> float:
        """The scale with the least log loss that Bayes's rule expects on new people.

        The scale that fits these people best would be infinite whenever all of them are right. The
        prior gives ``trust`` to a scale of 1, and is otherwise Jeffreys's for the mean confidence.
        """
        scales = np.append(scales, 1)
        found = np.array([self.probabilities((self.scores + shift) * each) for each in scales])
        confidence = (found[:-1].max(axis=2) @ self.weights).clip(0, 1)
        prior = np.abs(np.gradient(np.arcsin(np.sqrt(confidence)))) + 1e-12
        prior = np.append(prior / prior.sum() * (1 - trust), trust)
        logs = np.log(found.clip(1e-300))
        likelihood = logs[:, np.arange(len(self.labels)), self.labels] @ self.weights * self.people
        expected = np.tensordot(softmax(np.log(prior.clip(1e-300)) + likelihood), found, 1)
        return float(scales[np.argmax((expected * logs).sum(axis=2) @ self.weights)])

    def balancing_offsets(self, scale: float) -> np.ndarray:
        """The offsets at which every class is as probable as any other, on average."""
        scores, weights = self.scores * scale, self.weights @ self.average
        centre = weights @ scores

        def loss_and_gradient(offsets: np.ndarray) -> tuple[float, np.ndarray]:
            moved = scores - centre + offsets
            loss = weights @ logsumexp(moved, axis=1) - offsets.mean()
            return loss, weights @ softmax(moved, axis=1) - 1 / len(offsets)

        offsets = minimize(loss_and_gradient, np.zeros_like(centre), jac=True, tol=1e-8).x - centre
        return offsets - offsets.mean()

    def bias_beyond_luck(self) -> float:
        """How much of the scores' bias towards some classes other people would show too."""
        found, classes = self.probabilities(self.scores), self.scores.shape[1]
        means = np.eye(classes)[self.labels].T * self.weights @ found * classes
        within, total = (
            self.weights @ np.square(found - centre).sum(axis=1)
            for centre in (means[self.labels], means.mean(axis=0))
        )
        # The total counts as one more person, since a class may have only one.
        variance = (within * self.people + total) / (max(self.people - classes, 0) + 1)
        bias = np.square(means.mean(axis=0) - 1 / classes).sum()
        return max(0, 1 - (_CLEAR_BIAS * variance / self.people / bias) ** 2) if bias else 0


def _offset_for(log_odds: np.ndarray, share: float) -> float:
    """The shift after which the mean probability equals the share."""
    reach = np.abs(log_odds).max() + 50
    return brentq(lambda shift: expit(log_odds + shift).mean() - share, -reach, reach)
