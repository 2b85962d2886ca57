"""adbench runs: every run under a folder, with its state and score."""

from pathlib import Path

import pandas as pd

from adbench.compare.records import UNREADABLE, find_runs, state_of
from adbench.evaluation.summary import HEADLINE, current_metrics, main_level
from adbench.report import statements
from adbench.store.run_folder import RunFolder

_COLUMNS = ("Method", "Data", "Task", "Protocol", "State", "Balanced accuracy", "AUROC", "Folder")


def list_runs(root: Path) -> str:
    """A table for the terminal, oldest first, and under it why any run has no result."""
    folders = sorted(find_runs([root]), key=lambda run: (run.path / "status.json").stat().st_mtime)
    if not folders:
        return f"There are no runs under {root}."
    rows = pd.DataFrame([_row(folder) for folder in folders], columns=[*_COLUMNS, "why"]).fillna("")
    grid = [list(_COLUMNS), *rows[list(_COLUMNS)].to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in grid]
    lines += ["", "Scores are by subject, unless they say otherwise. adbench compare ranks them."]
    lines += [f"{row['Folder']}: {row['why']}" for _, row in rows.iterrows() if row["why"]]
    return "\n".join(lines)


def _row(folder: RunFolder) -> dict[str, str]:
    row = {"Folder": str(folder.path)}
    try:
        config, (state, why) = folder.config(), state_of(folder)
        protocol = config["protocol"]
        row |= {
            "Method": config["name"],
            "Data": config["choices"]["data"],
            "Task": config["choices"]["task"],
            "Protocol": protocol["name"],
            "State": state,
        }
        if protocol["shuffle_labels"]:
            row["Protocol"] += ", shuffled labels"
        if protocol.get("train_share", 1) != 1:
            row["Protocol"] += f", train_share={protocol['train_share']}"
        if state != "finished":
            return row | {"why": " ".join(why.split())}
        metrics = current_metrics(folder)
        level = main_level(protocol["name"], ["subject"] if "count" in metrics["subject"] else [])
        for name in HEADLINE:
            value = metrics[level][name]["value"]
            text = "undefined" if value is None else f"{value:.3f}"
            row[statements.METRIC_NAMES[name]] = text if level == "subject" else f"{text} by image"
    except UNREADABLE as error:
        return row | {"State": "unreadable", "why": f"{type(error).__name__}: {error}"}
    return row
