"""metrics.json, computed from a run's files alone."""

from typing import Any

import numpy as np
import pandas as pd

from adbench.data.dataset import in_first_scan
from adbench.data.splits import TEST, TRAIN
from adbench.evaluation.scoring import score, unknown_scores
from adbench.run_folder import FORMAT, RunFolder


def summarise(run: RunFolder) -> dict[str, Any]:
    config, data = run.config(), run.provenance()["data"]
    classes, splits = data["classes"], run.splits()
    fits = {fold: run.fit(fold) for fold in splits["fold"].unique().tolist()}
    predictions = run.predictions()
    originals = predictions["path"].map(dict(zip(splits["path"], splits["original"], strict=True)))

    labels = pd.Index(classes).get_indexer(predictions["label"])
    chances = predictions[[f"p_{name}" for name in classes]].to_numpy()
    # Balanced training predicts for a world of equal classes. Calibration needs the real one.
    tilt = {fold: fit["class_weights"] or [1.0] * len(classes) for fold, fit in fits.items()}
    natural = chances / np.array([tilt[fold] for fold in predictions["fold"]])
    natural /= natural.sum(axis=1, keepdims=True)

    if data["subjects"] is None:
        image = score(classes, labels, chances, natural, pd.factorize(originals)[0], "images")
        subject = unknown_scores()
    else:
        image = score(
            classes, labels, chances, natural, pd.factorize(predictions["subject"], sort=True)[0]
        )
        manifest = run.manifest()
        first = originals.isin(manifest["path"][in_first_scan(manifest)]).to_numpy()
        subject = _score_subjects(
            classes, predictions["subject"][first], labels[first], chances[first], natural[first]
        )

    costs = pd.DataFrame([fit["cost"] for fit in fits.values()])
    return {
        "format": FORMAT,
        "name": config["name"],
        "protocol": config["protocol"]["name"],
        "shuffled_labels": config["protocol"]["shuffle_labels"],
        "synthetic": data["synthetic"],
        "classes": classes,
        "folds": list(fits),
        "parameters": round(costs["parameters"].mean()),
        "cost": costs.mean().to_dict()
        | {"training_seconds": float(costs["training_seconds"].sum())},
        "leakage": leakage(splits, data["subjects"] is not None),
        "image": image,
        "subject": subject,
    }


def _score_subjects(
    classes: list[str],
    subjects: pd.Series,
    labels: np.ndarray,
    chances: np.ndarray,
    natural: np.ndarray,
) -> dict[str, Any]:
    if subjects.empty:
        return unknown_scores()
    _, first_row, person = np.unique(
        subjects.to_numpy(object), return_index=True, return_inverse=True
    )
    averages = (
        pd.DataFrame(values).groupby(person).mean().to_numpy() for values in (chances, natural)
    )
    return score(
        classes, labels[first_row], next(averages), next(averages), np.arange(len(first_row))
    )


def leakage(splits: pd.DataFrame, subjects_known: bool) -> dict[str, int | None]:
    """Count what the test rows share with their own fold's training rows."""
    test, train = (splits[splits["role"] == role] for role in (TEST, TRAIN))

    def also_trained(column: str) -> np.ndarray:
        tested, trained = (
            pd.MultiIndex.from_frame(rows[["fold", column]]) for rows in (test, train)
        )
        return tested.isin(trained)

    return {
        "test_subjects": test["subject"].nunique() if subjects_known else None,
        "test_subjects_in_training": test["subject"][also_trained("subject")].nunique()
        if subjects_known
        else None,
        "test_images": len(test),
        "test_images_with_a_copy_in_training": int(also_trained("original").sum()),
    }
