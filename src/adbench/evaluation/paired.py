"""The difference between models that were tested on the same people."""

import numpy as np
from scipy.stats import norm, rankdata

from adbench.evaluation.intervals import TAIL, TINY_CLASS, refit_allowance
from adbench.evaluation.outcomes import Outcomes


def contributions(outcomes: Outcomes) -> dict[str, tuple[float, np.ndarray]]:
    """Each metric's value, and how much more each person adds to it than is usual in their class.

    A tiny class has no usual, so its people count in full. Otherwise two who happen to agree would
    pass for certainty.
    """
    labels, chances = outcomes.labels, outcomes.chances
    sizes = np.bincount(labels, minlength=chances.shape[1])
    present = np.flatnonzero(sizes)
    right = (chances.argmax(1) == labels) / sizes[labels] / len(present)
    # DeLong's placements: the share of the other side that a row is ranked rightly against.
    placed = np.zeros(len(labels))
    for label in present if len(present) > 1 else ():
        ranks, positive = rankdata(chances[:, label]), labels == label
        pairs = positive.sum() * (~positive).sum() * len(present)
        placed[positive] += (ranks[positive] - rankdata(chances[positive, label])) / pairs
        placed[~positive] += (
            positive.sum() - ranks[~positive] + rankdata(chances[~positive, label])
        ) / pairs
    person = outcomes.person
    plentiful = np.array(
        [len(np.unique(person[labels == k])) >= TINY_CLASS for k in range(len(sizes))]
    )

    def by_person(terms: np.ndarray) -> np.ndarray:
        usual = np.bincount(labels, terms, len(sizes)) / sizes.clip(1) * plentiful
        return np.bincount(person, terms - usual[labels])

    return {
        "balanced_accuracy": (right.sum(), by_person(right)),
        "auroc": (placed.sum() / 2 if len(present) > 1 else np.nan, by_person(placed)),
    }


def differences(values: np.ndarray, terms: np.ndarray, aurocs: np.ndarray) -> dict[str, np.ndarray]:
    """For every pair of models, from their values, (models, people) contributions and AUROCs."""
    products = terms @ terms.T
    squares = np.diag(products)
    allowance = refit_allowance((aurocs[:, None] + aurocs) / 2)
    # However well two models agree here, three people in any such sample could have differed.
    least = (3 / terms.shape[1] / norm.isf(TAIL)) ** 2
    error = allowance * np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, least))
    difference = values[:, None] - values
    margin = norm.isf(TAIL) * error
    return {
        "difference": difference,
        "low": np.maximum(difference - margin, -1),
        "high": np.minimum(difference + margin, 1),
        "p": 2 * norm.sf(np.abs(difference) / error),
    }


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
