"""Puts the tables into the pages that ask for them, and draws the figure."""

import re
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from adbench.report.figures import BLUE, GREEN, GREY, ORANGE, Gallery, house_style
from adbench.store.files import write_text
from benchmarks.results.tables import (
    TABLES,
    Results,
    elsewhere,
    headline_rows,
    is_short,
    mean_auroc,
)

_SLOT = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_MARKS = {  # level, metric, colour, marker, shift, label
    "paper": ("image", "accuracy", ORANGE, "s", -0.17, "paper's protocol"),
    "shuffled": ("image", "accuracy", GREEN, "^", 0.17, "the same, diagnoses shuffled"),
    "binary": ("subject", "auroc", BLUE, "o", 0, "unseen people"),
}


def pages(results: Results) -> dict[Path, str]:
    """Each page as it should read."""
    paths = (results.folder / "README.md", results.folder.parent / "README.md")
    return {
        path: _SLOT.sub(
            lambda slot: f"{slot[1]}\n{TABLES[slot[2]](results)}\n\n{slot[3]}",
            path.read_text(encoding="utf-8"),
        )
        for path in paths
    }


def write_pages(results: Results) -> None:
    for path, text in pages(results).items():
        write_text(path, text)
    with house_style():
        Gallery(results.folder).publish("headline", _figure(results), "")


def _figure(results: Results) -> Figure:
    titles = headline_rows(results)
    figure = Figure(figsize=(9, 1.7 + 0.36 * len(titles)), layout="constrained")
    by_image, by_subject = figure.subplots(1, 2, sharey=True)
    for place, row in enumerate(titles):
        if claim := results.claim(row):
            by_image.plot(claim["value"], place, "*", color="black", markersize=10)
            by_image.annotate(
                elsewhere(claim),
                (claim["value"] + 0.025, place),
                va="center",
                color=GREY,
                size=8,
            )
        for column in _MARKS:
            _mark(by_subject if column == "binary" else by_image, results, row, column, place)
    by_image.set_yticks(range(len(titles)), [re.sub(r"[`*]", "", each) for each in titles.values()])
    by_image.set(title="The same people train and test", xlabel="Accuracy by image")
    by_image.set(xlim=(0.2, 1.15), xticks=[0.2, 0.4, 0.6, 0.8, 1], ylim=(len(titles) - 0.5, -0.5))
    by_image.xaxis.set_major_formatter(PercentFormatter(1))
    by_subject.set(title="People never seen", xlabel="AUROC, demented or not", xlim=(0.3, 1))
    by_subject.axvline(0.5, color=GREY, linestyle=":")
    for axes in (by_image, by_subject):
        axes.grid(axis="y", color="#e6e9ed")
    keys = [("black", "*", "claimed"), *((mark[2], mark[3], mark[5]) for mark in _MARKS.values())]
    handles = [
        Line2D([], [], color=c, marker=m, linestyle="none", label=text) for c, m, text in keys
    ]
    handles.append(
        Line2D(
            [], [], color=GREY, marker="o", mfc="white", linestyle="none", label="hollow: short run"
        )
    )
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def _mark(axes: Axes, results: Results, row: str, column: str, place: int) -> None:
    level, metric, colour, marker, shift, _ = _MARKS[column]
    if (run := results.run(row, column)).finished:
        estimate = mean_auroc(results, row) if level == "subject" else run.metrics[level][metric]
        value, low, high = (estimate[key] for key in ("value", "low", "high"))
        axes.errorbar(
            value,
            place + shift,
            xerr=[[value - low], [high - value]] if level == "subject" else None,
            fmt=marker,
            color=colour,
            markerfacecolor="white" if is_short(run) else colour,
        )
