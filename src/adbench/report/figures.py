"""The report's figures, in colours that colour-blind readers can tell apart."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

BLUE, ORANGE = "#0072B2", "#D55E00"  # Okabe and Ito


def new_figure(width: float = 4.4, height: float = 3.4) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def to_svg(figure: Figure, stamp: str = "") -> str:
    """The stamp keeps a caution with the figure when it is copied out of the report."""
    if stamp:
        figure.supxlabel(stamp, fontsize=8, color="#666666")
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def confusion_figure(counts: Sequence[Sequence[int]], classes: Sequence[str], title: str) -> Figure:
    """Cells show counts, and are shaded by their share of the true class."""
    matrix = np.array(counts)
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(1)
    figure = new_figure(4.4, 3.9)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(classes)), classes, rotation=25, ha="right", parse_math=False)
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    axes.set(title=title, xlabel="Predicted", ylabel="True")
    return figure


def curve_figure(
    curves: dict[int, pd.DataFrame], chosen: dict[int, int], name: str, title: str
) -> Figure | None:
    """One line for each fold, with a dot on the epoch that was tested."""
    figure = new_figure()
    axes = figure.subplots()
    legend = {}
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
    axes.legend(legend.values(), legend.keys(), frameon=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(title=title, xlabel="Epoch")
    return figure
