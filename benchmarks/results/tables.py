"""The published tables, as Markdown, from the published files alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adbench.compare.tables import grouped
from adbench.config.composition import Config, compose
from adbench.evaluation.paired import contributions, differences
from adbench.evaluation.summary import HEADLINE
from adbench.report.claims import claims_for
from adbench.report.statements import METRIC_NAMES, departures, training_limits
from benchmarks.results.plan import IXI, Plan
from benchmarks.results.store import Published

COLUMNS = {
    "paper": "paper's",
    "shuffled": "shuffled",
    "four_class": "4 classes",
    "binary": "binary",
}
TOLERATED_MISS = 0.03


@dataclass(frozen=True)
class Results:
    plan: Plan
    folder: Path

    def run(self, row: str, column: str) -> Published:
        return Published(self.folder / "published" / row / column)

    def claim(self, row: str, column: str = "paper") -> dict[str, Any] | None:
        """The paper's accuracy for this cell's settings, on the Kaggle set if it gives one."""
        run = self.run(row, column)
        cells = [cell for cell in self.plan.row(row) if cell.column == column]
        if not cells:
            return None
        claims = claims_for(run.settings.plain() if run.was_run else compose(*cells[0].settings))
        return min(claims, key=elsewhere, default=None)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def is_short(run: Published) -> bool:
    return bool(_shortening(run))


def _shortening(run: Published) -> list[str]:
    units = {"epochs": "epochs", "batch_size": "images a batch", "input_size": "px"}
    return [
        *(
            f"{own} of {usual} {units[key]}"
            for key, (own, usual) in departures(run.settings).items()
        ),
        *(f"`{limit}`" for limit in training_limits(run.settings)),
        *["no augmentation"] * ("augment=none" in run.record["command"].split()),
    ]


def _by_column(results: Results, row: str, describe: Callable[[Published], str]) -> str:
    """One description of the row's runs, or where they differ, one for each kind."""
    runs = {words: results.run(row, column) for column, words in COLUMNS.items()}
    kinds = grouped(
        (words for words, run in runs.items() if run.was_run), lambda words: describe(runs[words])
    )
    if len(kinds) == 1:
        return next(iter(kinds))
    return "<br>".join(f"{', '.join(columns)}: {text}" for text, columns in kinds.items())


def _schedule(run: Published) -> str:
    return ", ".join(_shortening(run)) or "full"


def _version(run: Published) -> str:
    return run.record["versions"]["adbench"]


def _score(run: Published, level: str, metric: str, interval: bool = True) -> str:
    if not run.finished:
        return "diverged" if run.was_run else "not run"
    estimate = run.metrics[level][metric]
    if metric == "accuracy":
        text = "{value:.1%}" + " ({low:.1%}–{high:.1%})" * interval
    else:
        text = "{value:.2f}" + " ({low:.2f}–{high:.2f})" * interval
    return text.format(**estimate) + " †" * is_short(run)


def _linked(run: Published, level: str, metric: str, interval: bool = True) -> str:
    text = _score(run, level, metric, interval)
    return f"[{text}](published/{run.path.parent.name}/{run.path.name})" if run.was_run else text


def elsewhere(claim: dict[str, Any]) -> str:
    """Where a claim was made, unless that was on the Kaggle set."""
    return "" if "Kaggle" in claim["data"] else f"on {claim['data'].split()[0]}"


def _claimed(claim: dict[str, Any] | None) -> str:
    return f"{claim['value'] * 100:g}% {elsewhere(claim)}".strip() if claim else ""


def _task(run: Published) -> str:
    if not run.finished:
        return ""
    sizes = np.sum(run.metrics["image"]["confusion"], axis=1)
    return f"{len(sizes)}; {sizes.max() / sizes.sum():.0%}"


def _operations(run: Published) -> str:
    if not run.finished:
        return ""
    flops = run.metrics["cost"]["flops"]
    return f"{flops / 1e6:,.{2 * (flops < 1e6)}f}"


def main_table(results: Results) -> str:
    header = [
        "Method", "Claimed accuracy", "Classes; commonest", "Paper's protocol", "The same, shuffled",
        "By subject, 4 classes", "By subject, binary", "Binary AUROC", "MFLOP", "Schedule",
        "Fitted by adbench",
    ]  # fmt: skip
    rows = []
    for row, title in results.plan.titles.items():
        paper, shuffled, four, binary = (results.run(row, column) for column in COLUMNS)
        rows.append(
            [
                title,
                _claimed(results.claim(row)),
                _task(paper),
                *(_linked(run, "image", "accuracy", False) for run in (paper, shuffled)),
                *(_linked(run, "subject", "balanced_accuracy") for run in (four, binary)),
                _linked(binary, "subject", "auroc"),
                _operations(binary),
                _by_column(results, row, _schedule),
                _by_column(results, row, _version),
            ]
        )
    return markdown(header, rows)


def headline_rows(results: Results) -> dict[str, str]:
    """The titles of the rows that were run under both protocols."""
    return {
        row: title
        for row, title in results.plan.titles.items()
        if results.run(row, "paper").was_run
    }


def mean_auroc(results: Results, row: str) -> dict[str, float]:
    """On unseen people, over all the row's split seeds: the mean value, and the mean ends of its interval."""
    estimates = [run.metrics["subject"]["auroc"] for run in _binary_runs(results, row).values()]
    return pd.DataFrame(estimates, columns=["value", "low", "high"]).mean().to_dict()


def headline_table(results: Results) -> str:
    header = [
        "Method",
        "Claimed",
        "Split by image",
        "The same, diagnoses shuffled",
        "AUROC on unseen people",
    ]
    rows = []
    for row, title in headline_rows(results).items():
        by_image = [
            _score(results.run(row, each), "image", "accuracy", False)
            for each in ("paper", "shuffled")
        ]
        unseen = _score(results.run(row, "binary"), "subject", "auroc", False)
        if len(runs := _binary_runs(results, row)) > 1:
            short = " †" * any(map(is_short, runs.values()))
            unseen = f"{mean_auroc(results, row)['value']:.2f}{short}, over {len(runs)} splits"
        rows.append([title, _claimed(results.claim(row)), *by_image, unseen])
    return markdown(header, rows)


def verdicts(results: Results) -> str:
    lines = []
    for row, title in results.plan.titles.items():
        if not (claim := results.claim(row)):
            continue
        run = results.run(row, "paper")
        gap = run.metrics["image"]["accuracy"]["value"] - claim["value"] if run.finished else 0
        doubts = [f"the claim was made {elsewhere(claim)}"] * bool(elsewhere(claim))
        doubts += ["our run is short"] * (gap < -TOLERATED_MISS and is_short(run))
        doubts += ["we have no result"] * (not run.finished)
        if doubts:
            lines.append(f"- {title}: **not tested**, because {' and '.join(doubts)}.")
            continue
        verdict = "reproduces" if gap >= -TOLERATED_MISS else "does not reproduce"
        lines.append(
            f"- {title}: **{verdict}**. We get {_score(run, 'image', 'accuracy')}, "
            f"{abs(gap) * 100:.1f} points {'below' if gap < 0 else 'above'} the claim."
        )
    return "\n".join(lines)


def _optimiser(config: Config, record: dict[str, Any]) -> str:
    if "alpha" in config["optimizer"]:
        return f"GFSGD, α = {config['optimizer']['alpha']}"
    if tuned := record.get("folds", [{}])[0].get("tuned"):
        return f"SGD, tuned to a rate of {tuned['optimizer.lr']:.2g}"
    return "SGD"


def alpha_table(results: Results) -> str:
    rows = []
    for cell in results.plan.row("alpha"):
        run = results.run(cell.row, cell.column)
        rows.append(
            [
                _optimiser(run.settings.plain(), run.record) if run.was_run else cell.column,
                _claimed(results.claim(cell.row, cell.column)),
                _linked(run, "image", "accuracy"),
                f"{run.record['folds'][0]['last_epoch']['train_loss']:.3g}" if run.finished else "",
                f"{_schedule(run)}; {_version(run)}" if run.was_run else "",
            ]
        )
    return markdown(
        ["Optimiser", "Claimed", "Accuracy by image", "Last training loss", "Schedule; version"],
        rows,
    )


def selection_table(results: Results) -> str:
    rows = []
    for row, title in (("mgto_capsnet", "MGTO"), ("no_selection", "None")):
        paper, binary = results.run(row, "paper"), results.run(row, "binary")
        kept = [
            fold["details"]["selected_features"]
            for run in (paper, binary)
            if run.finished
            for fold in run.record["folds"]
        ]
        counts = (
            " to ".join(f"{count:,}" for count in sorted({min(kept), max(kept)})) if kept else ""
        )
        rows.append(
            [
                title,
                counts,
                _linked(paper, "image", "accuracy"),
                _linked(binary, "subject", "auroc"),
            ]
        )
    return markdown(
        ["Selector", "Features kept", "Paper's protocol", "By subject, binary AUROC"], rows
    )


def segmentation_table(results: Results) -> str:
    scores = ["pixel_accuracy", "jaccard", "dice"]
    folder = results.folder / "published/segmentation"
    tables = {
        path.parent.name: pd.read_csv(path, index_col=0)
        for path in folder.glob("*/segmentation.csv")
    }
    if not tables:
        return "Not run."
    claimed = next(iter(tables.values()))["claimed_dice_on_adni"]
    return markdown(
        ["Segmenter", "Claimed Dice on ADNI"]
        + [f"[{name}](published/segmentation/{name.lower()})" for name in ("MNI152", "Phantom")],
        (
            [f"`{segmenter}`", f"{dice:.2f}"]
            + [
                " / ".join(f"{value:.3f}" for value in tables[name].loc[segmenter, scores])
                if name in tables
                else "not run"
                for name in ("mni152", "phantom")
            ]
            for segmenter, dice in claimed.items()
        ),
    )


def _binary_runs(results: Results, row: str) -> dict[int, Published]:
    runs = (
        results.run(row, cell.column)
        for cell in results.plan.row(row)
        if cell.column.startswith("binary")
    )
    return {run.settings.split_seed: run for run in runs if run.finished}


def _mean(runs: Iterable[Published], metric: str) -> str:
    return f"**{np.mean([run.metrics['subject'][metric]['value'] for run in runs]):.3f}**"


def reference_table(results: Results) -> str:
    metrics = ("auroc", "balanced_accuracy", "calibration_error")
    runs = _binary_runs(results, "reference")
    rows = [
        [str(seed), *(_linked(run, "subject", name) for name in metrics)]
        for seed, run in runs.items()
    ]
    if runs:
        rows.append([f"**Mean of {len(runs)}**", *(_mean(runs.values(), name) for name in metrics)])
    control = results.run("reference", "chance")
    rows.append(["0, diagnoses shuffled", *(_linked(control, "subject", name) for name in metrics)])
    return markdown(["Split seed", *(METRIC_NAMES[name] for name in metrics)], rows)


def rivals_table(results: Results) -> str:
    seeds = list(_binary_runs(results, "reference"))
    rows = []
    for rival, title in results.plan.rivals.items():
        if runs := _binary_runs(results, rival):
            areas = [
                _linked(runs[seed], "subject", "auroc", False) if seed in runs else "not run"
                for seed in seeds
            ]
            means = [_mean(runs.values(), metric) for metric in ("auroc", "balanced_accuracy")]
            fitted = sorted({f"{_schedule(run)}; {_version(run)}" for run in runs.values()})
            rows.append([title, *areas, *means, "<br>".join(fitted)])
    splits = (f"AUROC, split {seed}" for seed in seeds)
    return markdown(["Method", *splits, "Mean", "Balanced accuracy", "Schedule; version"], rows)


def ixi_table(results: Results) -> str:
    rows = [
        [
            f"`{' '.join(cell.settings).partition('model=')[2]}`",
            *(_linked(run, "subject", metric) for metric in ("auroc", "balanced_accuracy")),
            f"{_schedule(run)}; {_version(run)}",
        ]
        for cell in results.plan.row(IXI)
        if (run := results.run(cell.row, cell.column)).was_run
    ]
    return markdown(["Model", "AUROC", "Balanced accuracy", "Schedule; version"], rows)


def paired_difference(
    ours: list[Published], theirs: list[Published], metric: str
) -> dict[str, float]:
    """Ours less theirs, as the mean over pairs of runs that test the same people in the same folds."""
    for one, other in zip(ours, theirs, strict=True):
        same = ["person", "label", "fold"]
        if not one.people.table[same].equals(other.people.table[same]):
            raise ValueError(f"{one.path} and {other.path} have different folds.")
    sides = [[contributions(run.people) for run in side] for side in (ours, theirs)]

    def mean(name: str, part: int) -> np.ndarray:
        return np.array([np.mean([run[name][part] for run in side], axis=0) for side in sides])

    folds = len(ours[0].metrics["folds"])
    tested = differences(mean(metric, 0), mean(metric, 1), mean("auroc", 0), folds)
    return {key: float(matrix[0, 1]) for key, matrix in tested.items()}


def paired_table(results: Results) -> str:
    ours, rows = _binary_runs(results, "reference"), []
    for rival, title in results.plan.rivals.items():
        theirs = _binary_runs(results, rival)
        if not (seeds := sorted(ours.keys() & theirs.keys())):
            continue
        cells = []
        for metric in HEADLINE:
            gap = paired_difference(
                [ours[seed] for seed in seeds], [theirs[seed] for seed in seeds], metric
            )
            verdict = (
                "a win"
                if gap["low"] > 0
                else "a loss"
                if gap["high"] < 0
                else "no clear difference"
            )
            cells.append("{difference:+.3f} ({low:+.3f} to {high:+.3f}): ".format(**gap) + verdict)
        rows.append([title + " †" * is_short(theirs[seeds[0]]), ", ".join(map(str, seeds)), *cells])
    return markdown(
        ["`reference` less", "Split seeds", *(METRIC_NAMES[name] for name in HEADLINE)], rows
    )


TABLES = {
    "main": main_table,
    "headline": headline_table,
    "verdicts": verdicts,
    "alpha": alpha_table,
    "selection": selection_table,
    "segmentation": segmentation_table,
    "reference": reference_table,
    "rivals": rivals_table,
    "paired": paired_table,
    "ixi": ixi_table,
}
