"""The covariate-adjusted AUROC: how often a case outranks a like control of the same fold.

The measure is Janes and Pepe's (Biometrika 96:371, 2009), estimated from matched pairs. Within a
caliper the case still tends to be the older, so pairs get the overlap weights of Li, Morgan and
Zaslavsky (JASA, 2018), under which neither is. docs/confounds.md has the reasoning and the checks.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from adbench.evaluation import intervals
from adbench.evaluation.covariates import Likeness, design_matrix
from adbench.evaluation.intervals import Estimate
from adbench.evaluation.outcomes import Outcomes

LEAST_OVERLAP = 0.15  # 1 for classes that are alike, and this where age alone has an AUROC of 0.99
FEWEST_MATCHED = 5  # people on each side, counted by their weights
_RIDGE = 0.01  # keeps the regression finite where the classes do not overlap
_BLOCK = 256


@dataclass(frozen=True)
class MatchedArea:
    """One class against the rest."""

    value: float
    terms: np.ndarray  # by person, what they add to the error
    counted_twice: float  # the variance of single pairs, which is in both members' terms
    people: float  # the effective number on the smaller side
    overlap: float

    @property
    def answerable(self) -> bool:
        return self.overlap >= LEAST_OVERLAP and self.people >= FEWEST_MATCHED


def matched_areas(outcomes: Outcomes, covariates: pd.DataFrame) -> dict[int, MatchedArea]:
    """By class; of two, the last stands for both. ``covariates`` has the comparable rows', all known."""
    likeness, labels = Likeness.of(covariates), np.unique(outcomes.labels)
    design = np.column_stack([np.ones(len(covariates)), design_matrix(covariates)])
    return {
        int(label): _matched_area(outcomes, label, likeness, design)
        for label in (labels if len(labels) > 2 else labels[1:])
    }


def mean_area(areas: list[MatchedArea], plain_auroc: float, folds: int) -> Estimate:
    """The mean of the areas, with its interval. It is undefined if there are none."""
    if not areas:
        return intervals.estimate(np.nan, np.nan, np.nan)
    value = float(np.mean([area.value for area in areas]))
    both = np.square(np.mean([area.terms for area in areas], axis=0)).sum()
    variance = max(both - sum(area.counted_twice for area in areas) / len(areas) ** 2, both / 2)
    people = round(sum(area.people for area in areas))
    # Half of the plain allowance, as benchmarks/adjusted_coverage.py finds it.
    widen = (1 + intervals.refit_allowance(plain_auroc, folds)) / 2
    widen *= intervals.small_sample_allowance(2 * people)
    return intervals.estimate(value, *intervals.wilson_bounds(value, variance, people, widen))


def _matched_area(
    outcomes: Outcomes, label: int, likeness: Likeness, design: np.ndarray
) -> MatchedArea:
    rows = outcomes.comparable
    is_case, scores = rows.labels == label, rows.probabilities[:, label]
    propensity, information = _propensity(design, is_case)
    weights = np.abs(is_case - propensity)
    overlap = np.mean(propensity * (1 - propensity)) / is_case.var()

    paired, right = np.zeros((2, len(rows)))
    squares = np.zeros(3)  # the squared weights of pairs that are wrong, tied and right
    for members in outcomes.folds:
        cases, controls = members[is_case[members]], members[~is_case[members]]
        for block in np.split(cases, range(_BLOCK, len(cases), _BLOCK)):
            pairs = likeness.between(block, controls) * np.outer(weights[block], weights[controls])
            order = np.sign(scores[block, None] - scores[controls]).astype(int) + 1
            for total, each in ((paired, pairs), (right, pairs * order / 2)):
                total[block] += each.sum(axis=1)
                total[controls] += each.sum(axis=0)
            squares += np.bincount(order.ravel(), np.square(pairs).ravel(), 3)
    if not squares.any():
        return MatchedArea(np.nan, np.zeros(0), 0, 0, overlap)

    pair_weight, value = paired.sum() / 2, right.sum() / paired.sum()
    terms = (right - value * paired) / pair_weight
    # The weights are estimated, which balances the sample better than the true ones would.
    slope = design.T @ (terms * (~is_case - propensity))
    terms += design @ np.linalg.solve(information, slope) * (is_case - propensity)
    sides = (np.bincount(rows.person, paired * side / pair_weight) for side in (is_case, ~is_case))
    return MatchedArea(
        value,
        np.bincount(rows.person, terms),
        squares @ np.square(np.array([0, 0.5, 1]) - value) / pair_weight**2,
        min(1 / np.square(shares).sum() for shares in sides),
        overlap,
    )


def _propensity(design: np.ndarray, is_case: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's probability of being a case by logistic regression, and the information matrix."""
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(alpha=_RIDGE, fit_intercept=False, solver="newton-cholesky")
    propensity = expit(design @ regression.fit(design, is_case).coef_[0])
    information = design.T * (propensity * (1 - propensity)) @ design
    return propensity, information + _RIDGE * np.eye(len(information))
