"""The difference between models that were tested on the same people."""

import numpy as np
from scipy.stats import norm, rankdata

from adbench.evaluation.intervals import TAIL, refit_allowance
from adbench.evaluation.outcomes import Outcomes


def contributions(outcomes: Outcomes) -> dict[str, tuple[float, np.ndarray]]:
    """Each metric's value, and how much each person adds to it."""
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
    return {
        "balanced_accuracy": (right.sum(), np.bincount(person, right)),
        "auroc": (placed.sum() / 2 if len(present) > 1 else np.nan, np.bincount(person, placed)),
    }


def differences(values: np.ndarray, terms: np.ndarray, aurocs: np.ndarray) -> dict[str, np.ndarray]:
    """For every pair of models, from their values, (models, people) contributions and AUROCs.

    The variance is that of swapping the two models' answers for each person, as in McNemar's test. Unlike
    a bootstrap's, it does not vanish when a class of two people happens to agree.
    """
    products = terms @ terms.T
    squares = np.diag(products)
    allowance = refit_allowance((aurocs[:, None] + aurocs) / 2)
    error = allowance * np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))
    difference = values[:, None] - values
    margin = norm.isf(TAIL) * error
    return {
        "difference": difference,
        "low": np.maximum(difference - margin, -1),
        "high": np.minimum(difference + margin, 1),
        "p": 2 * norm.sf(np.abs(difference) / np.maximum(error, 1e-7)),
    }


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
