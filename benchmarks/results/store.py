"""The small part of a run that is published: its settings, its metrics, and a row for each person."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from adbench.config.identity import without_places
from adbench.config.settings import Settings
from adbench.config.stored import trained_settings
from adbench.evaluation.outcomes import Outcomes
from adbench.evaluation.summary import current_metrics, run_outcomes
from adbench.store.run_folder import RunFolder, probability_columns


def publish(run: RunFolder, command: list[str], target: Path) -> None:
    """No path is kept, so nothing names a machine or tells which images are one person."""
    shutil.rmtree(target, ignore_errors=True)
    out, facts = RunFolder(target), run.provenance()
    out.write_config(without_places(trained_settings(run)))
    record = {key: facts[key] for key in ("identity", "versions", "precision", "data")} | {
        "command": " ".join(command),
        "hardware": {key: value for key, value in facts["hardware"].items() if key != "platform"},
        "status": run.status(),
    }
    if run.finished:
        metrics = current_metrics(run)
        record["folds"] = [_of_fold(run, fold) for fold in metrics["folds"]]
        out.write_json("metrics.json", metrics)
        out.write_table("people.csv", _by_person(run, metrics["classes"]))
    out.write_json("record.json", record)


def _of_fold(run: RunFolder, fold: int) -> dict[str, Any]:
    fit, curves = run.fit(fold), run.curves(fold)
    facts = {key: fit[key] for key in ("chosen_epoch", "tuned", "details")}
    if curves is not None:
        facts["last_epoch"] = curves.iloc[-1].dropna().to_dict()
    return facts


def _by_person(run: RunFolder, classes: list[str]) -> pd.DataFrame:
    outcomes = run_outcomes(run)
    images, people = outcomes["image"], outcomes["subject"]
    rows = images.table.assign(
        label=[classes[label] for label in images.labels],
        right=images.probabilities.argmax(1) == images.labels,
    ).groupby("subject")
    return pd.concat(
        [
            rows["label"].first(),
            rows["fold"].agg(lambda folds: " ".join(map(str, sorted(set(folds))))).rename("folds"),
            rows.size().rename("images"),
            rows["right"].sum().rename("images_right"),
            pd.DataFrame(
                people.probabilities, people.table["subject"], probability_columns(classes)
            ),
        ],
        axis=1,
    ).reset_index()


@dataclass(frozen=True)
class Published:
    path: Path

    @property
    def was_run(self) -> bool:
        return (self.path / "record.json").exists()

    @property
    def finished(self) -> bool:
        return self.was_run and RunFolder(self.path).finished

    @cached_property
    def settings(self) -> Settings:
        return trained_settings(RunFolder(self.path))

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return RunFolder(self.path).metrics()

    @cached_property
    def record(self) -> dict[str, Any]:
        return json.loads((self.path / "record.json").read_bytes())

    @cached_property
    def people(self) -> Outcomes:
        table = pd.read_csv(self.path / "people.csv")
        probabilities = table.filter(regex="^p_").to_numpy()
        labels = pd.Index(self.metrics["classes"]).get_indexer(table["label"])
        return Outcomes(
            table.rename(columns={"subject": "person", "folds": "fold"}),
            labels,
            probabilities,
            probabilities,
        )
