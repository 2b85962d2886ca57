"""Every metric with its interval, for one set of predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from adbench.evaluation import intervals, metrics
from adbench.evaluation.intervals import Estimate, binomial_estimate, estimate, percentile_estimate


def score(
    classes: Sequence[str],
    labels: np.ndarray,
    chances: np.ndarray,
    natural_chances: np.ndarray,
    person: np.ndarray,
    unit: str = "people",
    widen: float = 1,
) -> dict[str, Any]:
    """``person`` numbers each row's person from 0. Calibration is judged on ``natural_chances``."""
    rng = np.random.default_rng(0)
    by_person = np.zeros((person.max() + 1, len(classes), len(classes)))
    np.add.at(by_person, (person, labels, chances.argmax(axis=1)), 1)
    people = by_person.any(axis=2).sum(axis=0)
    resampled = intervals.resample_people(by_person.sum(axis=2).argmax(axis=1), rng, widen)
    draws = np.vstack([np.ones(len(by_person)), resampled])  # row 0 is the sample itself
    confusions = np.tensordot(draws, by_person, 1)

    sensitivity = metrics.class_metrics(confusions[0])["sensitivity"]
    # Resampling cannot imagine an error that it has not seen, nor a success.
    exact = np.flatnonzero(
        (people > 0) & ((people < intervals.TINY_CLASS) | np.isin(sensitivity, (0, 1)))
    )
    scenarios = [confusions[1:]] * 3
    for label in exact.tolist():
        levels = rng.permutation(np.arange(0.5, intervals.RESAMPLES) / intervals.RESAMPLES)
        for side, shares in enumerate(
            intervals.binomial_quantiles(sensitivity[label], people[label], levels)
        ):
            scenarios[side] = intervals.with_sensitivity(scenarios[side], label, shares)

    overall = [metrics.overall_metrics(counts) for counts in (confusions[0], *scenarios)]
    result: dict[str, Any] = {
        name: percentile_estimate(float(value), *(each[name] for each in overall[1:]))
        for name, value in overall[0].items()
    }
    areas = np.column_stack(
        [metrics.auroc(chances[:, k], labels == k, person, draws) for k in range(len(classes))]
    )
    class_areas = [
        _never_exact(area, min(count, len(by_person) - count))
        for area, count in zip(areas.T, people, strict=True)
    ]
    result["auroc"] = _macro_area(metrics.defined_mean(areas), class_areas)
    calibration = metrics.calibration_error(natural_chances, labels, person, draws)
    result["calibration_error"] = _never_exact(calibration, len(by_person))

    by_class = [metrics.class_metrics(counts) for counts in (confusions[0], *scenarios)]
    result["per_class"] = {}
    for k, name in enumerate(classes):
        entry = {
            metric: _never_exact_share(
                percentile_estimate(values[k], *(each[metric][:, k] for each in by_class[1:])),
                people[k] if metric in ("precision", "f1") else len(by_person) - people[k],
            )
            for metric, values in by_class[0].items()
        }
        if k in exact:
            entry["sensitivity"] = binomial_estimate(sensitivity[k], people[k])
            entry["fnr"] = binomial_estimate(1 - sensitivity[k], people[k])
        entry["auroc"] = class_areas[k]
        result["per_class"][name] = entry
    return result | {
        "confusion": confusions[0].round().astype(int).tolist(),
        "count": len(labels),
        "notes": _notes(classes, people, confusions[0], unit),
    }


def _macro_area(resampled: np.ndarray, class_areas: list[Estimate]) -> Estimate:
    area = percentile_estimate(resampled[0], resampled[1:])
    if area["low"] != area["high"]:
        return area
    bounds = np.array([[each["low"], each["high"]] for each in class_areas], dtype=float)
    return estimate(resampled[0], *metrics.defined_mean(bounds.T))


def _never_exact(values: np.ndarray, people: int) -> Estimate:
    return _never_exact_share(percentile_estimate(values[0], values[1:]), people)


def _never_exact_share(share: Estimate, people: int) -> Estimate:
    """When every resample agrees, fall back on the binomial interval for that many people."""
    if share["value"] is None or share["low"] != share["high"]:
        return share
    return binomial_estimate(share["value"], people) if people else estimate(share["value"], 0, 1)


def _notes(
    classes: Sequence[str], people: np.ndarray, confusion: np.ndarray, unit: str
) -> list[str]:
    notes = []
    for name, count, called in zip(classes, people, confusion.sum(axis=0), strict=True):
        if count == 0:
            notes.append(
                f"Class {name} is absent from the test rows, so balanced accuracy and AUROC leave it out."
            )
        elif count < intervals.TINY_CLASS:
            notes.append(
                f"Class {name} has too few test {unit} ({count}) to judge. Its sensitivity has an exact "
                "binomial interval, which also widens the overall ones."
            )
        if called == 0:
            notes.append(f"Class {name} was never predicted, so macro precision leaves it out.")
    return notes


def unknown_scores() -> dict[str, Any]:
    """The same metrics, all undefined."""
    names = [*metrics.overall_metrics(np.eye(2)), "auroc", "calibration_error"]
    return {name: estimate(np.nan, np.nan, np.nan) for name in names}
