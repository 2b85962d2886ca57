"""Each metric as a function of counts, with leading axes free for resamples. Undefined is NaN."""

import numpy as np

CALIBRATION_BINS = 10


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom > 0, top / bottom, np.nan)


def defined_mean(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis of the values that are defined."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def class_metrics(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """From (..., true class, predicted class) counts to (..., class) values."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    actual, called = confusion.sum(axis=-1), confusion.sum(axis=-2)
    others = actual.sum(axis=-1, keepdims=True) - actual
    sensitivity, fall_out = ratio(right, actual), ratio(called - right, others)
    return {
        "precision": ratio(right, called),
        "sensitivity": sensitivity,
        "specificity": 1 - fall_out,
        "f1": ratio(2 * right, actual + called),
        "fnr": 1 - sensitivity,
        "fall_out": fall_out,
    }


def overall_metrics(confusion: np.ndarray) -> dict[str, np.ndarray]:
    actual, called = confusion.sum(axis=-1), confusion.sum(axis=-2)
    total = actual.sum(axis=-1)
    right = np.trace(confusion, axis1=-2, axis2=-1)
    by_chance = (actual * called).sum(axis=-1)
    spread = [
        (counts * (counts.sum(axis=-1, keepdims=True) - counts)).sum(axis=-1)
        for counts in (actual, called)
    ]
    macro = {
        f"macro_{name}": defined_mean(values) for name, values in class_metrics(confusion).items()
    }
    return {
        "accuracy": ratio(right, total),
        "balanced_accuracy": macro["macro_sensitivity"],
        "mcc": ratio(right * total - by_chance, np.sqrt(spread[0] * spread[1])),
        "kappa": ratio(right * total - by_chance, total**2 - by_chance),
        **macro,
    }


def auroc(
    scores: np.ndarray, positive: np.ndarray, person: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """The chance that a positive outscores a negative, ties counting half, in each resample.

    ``draws[r, p]`` is how often resample ``r`` holds person ``p``.
    """
    order = np.argsort(scores[~positive])
    negatives, their_people = scores[~positive][order], person[~positive][order]
    below, up_to = (
        np.searchsorted(negatives, scores[positive], side) for side in ("left", "right")
    )
    areas = []
    for block in np.array_split(draws, -(-len(draws) // 64)):
        beaten = np.pad(block[:, their_people].cumsum(axis=1), ((0, 0), (1, 0)))
        weight = block[:, person[positive]]
        wins = (weight * (beaten[:, below] + beaten[:, up_to])).sum(axis=1) / 2
        areas.append(ratio(wins, weight.sum(axis=1) * beaten[:, -1]))
    return np.concatenate(areas)


def macro_auroc(labels: np.ndarray, chances: np.ndarray) -> float:
    """Over the classes that are present, where libraries score an absent one as 0."""
    everyone = np.zeros(len(labels), int), np.ones((1, 1))
    return float(np.mean([auroc(chances[:, k], labels == k, *everyone) for k in np.unique(labels)]))


def calibration_error(
    chances: np.ndarray, labels: np.ndarray, person: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """The expected gap between the top class's confidence and its accuracy, in each resample."""
    confidence = chances.max(axis=1)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = np.zeros((draws.shape[1], CALIBRATION_BINS))
    np.add.at(gaps, (person, bins), (chances.argmax(axis=1) == labels) - confidence)
    return np.abs(draws @ gaps).sum(axis=1) / (draws @ np.bincount(person))


def overlap(found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """How well one boolean mask matches another. Two empty masks match fully."""
    both, either = int((found & true).sum()), int((found | true).sum())
    return {
        "pixel_accuracy": float((found == true).mean()),
        "jaccard": both / either if either else 1.0,
        "dice": 2 * both / (either + both) if either else 1.0,
    }
