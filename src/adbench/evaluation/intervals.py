"""95% intervals that treat people, not images, as the independent observations."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit  # scipy.stats takes a second to load

RESAMPLES = 2000
TAIL = 0.025
Z = -ndtri(TAIL)
TINY_CLASS = 10  # with fewer people, resampling alone understates the uncertainty

Estimate = dict[str, float | None]


def refit_allowance(auroc: Any, folds: int) -> Any:
    """The factor by which refitting widens an interval, as benchmarks/interval_coverage.py finds it.

    In cross-validation each person trains the models that test the others, which ties their errors
    together. The less there is to learn, the more a model is made of who happened to train it.
    With one fold, nobody who is tested has trained anything.
    """
    return np.interp(np.nan_to_num(auroc), [0.6, 0.75, 0.9], [1.3, 1.1, 1]) if folds > 1 else 1


def small_sample_allowance(people: int) -> float:
    """The factor by which Student's interval for two groups is wider than the normal one."""
    freedom = max(people - 2, 1)
    return float(-stdtrit(freedom, TAIL) / Z * np.sqrt((freedom + 2) / freedom))


def estimate(value: float, low: float, high: float) -> Estimate:
    """A value with bounds that hold it. All three are None for NaN."""
    if np.isnan(value):
        return {"value": None, "low": None, "high": None}
    # Twelve places drop the noise of floating point, which could put a bound outside [0, 1].
    bounds = {"value": value, "low": np.fmin(low, value), "high": np.fmax(high, value)}
    return {name: round(float(number), 12) for name, number in bounds.items()}


def percentile_estimate(value: float, *resampled: np.ndarray) -> Estimate:
    """The smallest interval that holds the central 95% of each set of resamples."""
    defined = [values[np.isfinite(values)] for values in resampled]
    bounds = [np.quantile(values, [TAIL, 1 - TAIL]) for values in defined if len(values)]
    return estimate(value, np.min(bounds, initial=value), np.max(bounds, initial=value))


def binomial_quantiles(
    share: float, people: int, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles of the two beta distributions that bound a Clopper-Pearson interval."""
    hits, misses = share * people, (1 - share) * people
    pessimistic = betaincinv(hits, misses + 1, levels) if hits > 0 else np.zeros_like(levels)
    optimistic = betaincinv(hits + 1, misses, levels) if misses > 0 else np.ones_like(levels)
    return pessimistic, optimistic


def binomial_bounds(share: float, people: int) -> tuple[float, float]:
    """The Clopper-Pearson interval."""
    pessimistic, optimistic = binomial_quantiles(share, people, np.array([TAIL, 1 - TAIL]))
    return pessimistic[0], optimistic[1]


def binomial_estimate(share: float, people: int) -> Estimate:
    return estimate(share, *binomial_bounds(share, people))


def wilson_bounds(share: float, variance: float, people: int, widen: float) -> tuple[float, float]:
    """Wilson's interval, at the effective sample size that gives the share this variance."""
    # A share of 0 or 1 shows no variance. With this little added, it counts as one trial a person.
    unseen = 0.25 / people
    trials = (share * (1 - share) + unseen) / (variance + unseen / people)
    pull = (Z * widen) ** 2 / trials
    centre, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)


def resample_people(classes: np.ndarray, rng: np.random.Generator, widen: float = 1) -> np.ndarray:
    """The weight of each person: (RESAMPLES, people). A tiny class keeps its size.

    Fewer draws than people, each weighing more, widen every metric's interval by one factor.
    """
    strata = np.where(np.bincount(classes)[classes] < TINY_CLASS, classes, -1)
    draws = np.empty((RESAMPLES, len(classes)), np.float32)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        count = max(1, round(len(members) / widen**2))
        picks = (
            rng.integers(len(members), size=(RESAMPLES, count))
            + len(members) * np.arange(RESAMPLES)[:, None]
        )
        counts = np.bincount(picks.ravel(), minlength=RESAMPLES * len(members))
        draws[:, members] = counts.reshape(RESAMPLES, -1) * (len(members) / count)
    return draws


def with_sensitivity(confusions: np.ndarray, label: int, sensitivity: np.ndarray) -> np.ndarray:
    """Each resample with one class's share of right answers replaced, its errors kept in proportion."""
    row = confusions[:, label]
    wrong = np.arange(row.shape[1]) != label
    errors = np.where((row * wrong).any(axis=1, keepdims=True), row * wrong, wrong)
    errors = errors / errors.sum(axis=1, keepdims=True)
    changed = confusions.copy()
    share = sensitivity[:, None]
    changed[:, label] = row.sum(axis=1, keepdims=True) * (share * ~wrong + (1 - share) * errors)
    return changed
