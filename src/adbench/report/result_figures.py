"""Figures of one run's predictions and training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from adbench.evaluation.outcomes import Outcomes
from adbench.report.figures import BLUE, GREY, MARKERS, ORANGE, new_axes, short
from adbench.report.statements import METRIC_NAMES


def confusion(counts: Sequence[Sequence[int]], classes: Sequence[str], title: str) -> Axes:
    """Cells show counts, and are shaded by their share of the true class."""
    matrix, names = np.array(counts), [short(name, 18) for name in classes]
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(1)
    axes = new_axes(title, "Predicted", "True", height=3.9)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(classes)), names, rotation=25, ha="right")
    axes.set_yticks(range(len(classes)), names)
    return axes


def _judged(outcomes: Outcomes, classes: Sequence[str]) -> list[int]:
    """With two classes, the first one's curve only mirrors the second's."""
    present = np.unique(outcomes.labels).tolist()
    return [] if len(present) < 2 else present[len(classes) == 2 :]


def roc(outcomes: Outcomes, classes: Sequence[str], level: str) -> Axes:
    axes = new_axes(f"ROC by {level}", "False-positive rate", "Sensitivity", height=3.9)
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="guessing")
    for label in _judged(outcomes, classes):
        false, true, _ = roc_curve(outcomes.labels == label, outcomes.chances[:, label])
        axes.plot(
            false, true, label=f"{short(classes[label], 18)} ({np.trapezoid(true, false):.2f})"
        )
    axes.legend(loc="lower right")
    return axes


def calibration(outcomes: Outcomes, classes: Sequence[str], level: str) -> Axes:
    axes = new_axes(
        f"Calibration by {level}", "Predicted probability", "Share that had the class", height=3.9
    )
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="perfect")
    for label in _judged(outcomes, classes):
        chances = pd.Series(outcomes.natural[:, label])
        bins = np.ceil(chances.rank(pct=True) * np.clip(len(chances) // 25, 2, 8))
        observed = pd.Series(outcomes.labels == label).groupby(bins).mean()
        axes.plot(
            chances.groupby(bins).mean(),
            observed,
            marker=MARKERS[label % len(MARKERS)],
            markersize=4,
            label=short(classes[label], 18),
        )
    axes.legend()
    return axes


def fold_spread(metrics: dict[str, Any], level: str, chance: float) -> Axes:
    axes = new_axes(f"Each fold, by {level}", "Fold", "")
    for name, colour, marker, guess in (
        ("balanced_accuracy", BLUE, "o", chance),
        ("auroc", ORANGE, "s", 0.5),
    ):
        values = np.array([fold[name] for fold in metrics["by_fold"]], float)
        axes.plot(
            metrics["folds"],
            values,
            marker,
            color=colour,
            linestyle="none",
            label=METRIC_NAMES[name],
        )
        axes.axhline(guess, linestyle=":", color=colour, linewidth=1)
    axes.plot([], [], ":", color=GREY, label="guessing")
    axes.set_ylim(-0.03, 1.03)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return axes


def training(
    curves: dict[int, pd.DataFrame], chosen: dict[int, int], name: str, title: str
) -> Axes | None:
    """One line for each fold, with a dot on the epoch that was tested."""
    axes, legend = new_axes(title, "Epoch", ""), {}
    for stage, label, colour, style in (
        ("train", "training", BLUE, "--"),
        ("val", "validation", ORANGE, "-"),
    ):
        for fold, table in curves.items():
            values = table.set_index("epoch").get(f"{stage}_{name}")
            if values is None or values.isna().all():
                continue
            (legend[label],) = axes.plot(values, style, color=colour, linewidth=1.2, alpha=0.8)
            axes.plot(
                chosen[fold], values.get(chosen[fold], np.nan), "o", color=colour, markersize=4
            )
    if not legend:
        return None
    axes.legend(legend.values(), legend.keys())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return axes
