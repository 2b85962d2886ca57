"""Which runs may be ranked together, and how they rank."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from adbench.compare.records import TRAIN_SHARE, Finished
from adbench.errors import InputError, listing
from adbench.evaluation.paired import differences, holm
from adbench.evaluation.summary import HEADLINE
from adbench.report import statements
from adbench.store.files import fingerprint

SIGNIFICANT = 0.05


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[Any, list[Item]]:
    groups: dict[Any, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


@dataclass(frozen=True)
class Entry:
    """One method's runs in one table. Each split counts equally, however many seeds it was run with."""

    name: str
    family: str  # the name without the settings that tell it from its namesakes
    runs: list[Finished]

    @property
    def tested(self) -> int:
        """The people or images that a run's scores count."""
        return round(self.weights @ [len(run.ranked) for run in self.runs])

    @cached_property
    def weights(self) -> np.ndarray:
        splits = [run.split for run in self.runs]
        return np.array([1 / splits.count(split) / len(set(splits)) for split in splits])

    def estimate(self, metric: str, level: str | None = None) -> dict[str, Any]:
        """The means of the runs' values and bounds, and the least and greatest value.

        Without a level, it is one of ``Finished.scores``.
        """
        scores = [(run.metrics[level] if level else run.scores)[metric] for run in self.runs]
        table = np.array(
            [[each[key] for key in ("value", "low", "high")] for each in scores], float
        )
        numbers = [*self.weights @ table, table[:, 0].min(), table[:, 0].max()]
        return {
            key: None if np.isnan(value) else float(value)
            for key, value in zip(("value", "low", "high", "least", "most"), numbers, strict=True)
        }

    def cost(self, key: str) -> float:
        return float(self.weights @ [run.metrics["cost"].get(key, np.nan) for run in self.runs])

    def terms(self, metric: str) -> pd.Series:
        return pd.concat([run.terms[metric] for run in self.runs], axis=1).fillna(0) @ self.weights


@dataclass(frozen=True)
class Table:
    """Methods that were tested on the same data, task and folds."""

    entries: list[Entry]  # best first
    details: tuple[str, ...] = ()  # what tells it from tables that would have the same title

    @property
    def sample(self) -> Finished:
        return self.entries[0].runs[0]

    @property
    def is_valid_estimate(self) -> bool:
        """Whether the labels are real and the split has no data leakage."""
        metrics = self.sample.metrics
        return metrics["protocol"] != "paper" and not metrics["shuffled_labels"]

    @property
    def title(self) -> str:
        title = (
            f"{self.sample.data['title']}: {' / '.join(self.sample.metrics['classes'])}, "
            f"{statements.split_name(self.sample.settings.protocol)}"
        )
        return f"{title} ({', '.join(self.details)})" if self.details else title

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def adjusted(self) -> list[dict[str, Any]]:
        """What each run that knows its people's age or sex says of them."""
        found = [run.metrics["adjusted"] for entry in self.entries for run in entry.runs]
        return list(filter(None, found))

    @property
    def covariates(self) -> list[str]:
        return sorted({name for each in self.adjusted for name in each["covariates"]})

    @property
    def split_seeds(self) -> list[int]:
        return sorted({run.settings.split_seed for entry in self.entries for run in entry.runs})

    @property
    def left_out(self) -> list[str]:
        """The classes that the scores leave out, on any split."""
        names = {name for run in self.entries[0].runs for name in run.left_out}
        return [name for name in self.sample.metrics["classes"] if name in names]

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing among the classes that count."""
        entry = self.entries[0]
        counts = [
            1 / statements.chance_level(run.metrics) - len(run.left_out) for run in entry.runs
        ]
        return float(entry.weights @ np.reciprocal(counts))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every pair of entries, the better ``one`` first, for each headline metric.

        Holm's correction covers all pairs, because the leader was picked by looking at all of them.
        """
        one, other = np.triu_indices(len(self.entries), 1)
        tables, folds = [], len(self.sample.metrics["folds"])
        values = {
            metric: np.array([entry.estimate(metric)["value"] for entry in self.entries], float)
            for metric in HEADLINE
        }
        for metric in HEADLINE:
            terms = pd.concat([entry.terms(metric) for entry in self.entries], axis=1).fillna(0)
            tested = {
                key: matrix[one, other]
                for key, matrix in differences(
                    values[metric], terms.to_numpy().T, values["auroc"], folds
                ).items()
            }
            p_holm = np.where(
                np.isnan(tested["p"]), np.nan, holm(np.nan_to_num(tested["p"], nan=1))
            )
            tables.append(
                pd.DataFrame(
                    {"metric": metric, "one": one, "other": other, **tested, "p_holm": p_holm}
                )
            )
        return pd.concat(tables, ignore_index=True)

    def behind_the_leader(self, metric: str = HEADLINE[0]) -> list[dict[str, Any]]:
        return self.pairs[(self.pairs["metric"] == metric) & (self.pairs["one"] == 0)].to_dict(
            "records"
        )

    @property
    def verdict(self) -> str:
        if len(self.entries) == 1:
            return "No other method was run on these folds."
        leader, *others = (entry.name for entry in self.entries)
        tied = [
            name
            for name, pair in zip(others, self.behind_the_leader(), strict=True)
            if pair["p_holm"] >= SIGNIFICANT
        ]
        if not tied:
            return (
                f"{leader} has a clearly higher balanced accuracy than "
                f"{others[0] if len(others) == 1 else 'every other method here'}."
            )
        named = ", ".join(tied) if len(tied) <= 5 else f"{len(tied)} of the {len(others)} others"
        return f"{leader} has the highest balanced accuracy, but cannot be told apart from {named}."


def make_tables(runs: list[Finished], renamed: Mapping[str, str]) -> list[Table]:
    """Each run is in one table. The splits that exactly the same methods were run on are pooled.

    ``renamed`` gives new names, by a method's or a row's own.
    """
    tables, known = [], {run.settings.name for run in runs}
    for same_problem in _by_problem(runs):
        words = _telling_words(same_problem)
        known |= {_named(run.settings.name, words[_method(run)]) for run in same_problem}
        splits = grouped(same_problem, lambda run: run.split).values()
        for pooled in grouped(splits, lambda split: frozenset(map(_method, split))).values():
            methods = grouped((run for split in pooled for run in split), _method)
            entries = [_entry(own, words[method], renamed) for method, own in methods.items()]
            names = [entry.name for entry in entries]
            if twice := sorted({name for name in names if names.count(name) > 1}):
                raise InputError(f"Different methods would share the name {listing(twice)}.")
            entries.sort(
                key=lambda entry: (
                    *(-(entry.estimate(name)["value"] or 0) for name in HEADLINE),
                    entry.name,
                )
            )
            tables.append(Table(entries))
    if unknown := sorted(set(renamed) - known):
        raise InputError(
            f"No method is called {listing(unknown)}. These can be renamed: {listing(sorted(known), 30)}."
        )
    tables.sort(
        key=lambda table: (
            table.sample.metrics["synthetic"],
            not table.is_valid_estimate,
            -len(table.entries),
            table.title,
            table.split_seeds,
        ),
    )
    return _with_own_titles(tables)


def _entry(runs: list[Finished], words: list[str], renamed: Mapping[str, str]) -> Entry:
    own = runs[0].settings.name
    family = renamed.get(own, own)
    name = renamed.get(_named(own, words), _named(family, words))
    return Entry(name, family, _once_each(runs))


def _named(name: str, words: list[str]) -> str:
    return f"{name} ({', '.join(words)})" if words else name


def _with_own_titles(tables: list[Table]) -> list[Table]:
    """Add to equal titles the first facts that differ, and at last the table's number."""
    facts: list[Callable[[Table], str]] = [
        lambda table: _folds(table.sample),
        lambda table: f"{table.entries[0].tested:,} tested",
        lambda table: f"split_seed={','.join(map(str, table.split_seeds))}",
        lambda table: f"table {[id(each) for each in tables].index(id(table)) + 1}",
    ]
    for fact in facts:
        said = [(table.title, fact(table)) for table in tables]
        tables = [
            replace(table, details=(*table.details, words))
            if any(title == other and words != others for other, others in said)
            else table
            for table, (title, words) in zip(tables, said, strict=True)
        ]
    return tables


def _folds(run: Finished) -> str:
    protocol = run.settings.protocol
    if protocol.only_fold is not None:
        return f"only fold {protocol.only_fold}"
    return "1 fold" if (count := len(run.metrics["folds"])) == 1 else f"{count} folds"


def _by_problem(runs: list[Finished]) -> Iterator[list[Finished]]:
    """Two cohorts may share their IDs and labels. Then the same reading gives other pictures."""
    for alike in grouped(runs, lambda run: run.problem).values():
        readings = grouped(
            alike, lambda run: fingerprint(run.reading, run.method.get("fit_version"))
        )
        if any(len({run.pixels for run in same}) > 1 for same in readings.values()):
            yield from grouped(alike, lambda run: run.pixels).values()
        else:
            yield alike


def _once_each(runs: list[Finished]) -> list[Finished]:
    """Runs that differ only in what cannot change a prediction, such as xai, are one run."""
    return [same[0] for same in grouped(runs, lambda run: (run.split, run.settings.seed)).values()]


def _method(run: Finished) -> str:
    return fingerprint(run.settings.name, run.method, run.used_reading)


def _telling_words(runs: list[Finished]) -> dict[str, list[str]]:
    """For each method, what tells it from its namesakes, and any difference in reading the scans."""
    readings = [run.used_reading for run in runs]
    words = {}
    for namesakes in grouped(runs, lambda run: run.settings.name).values():
        variants = {_method(run): run for run in namesakes}
        rivals = [run.method for run in variants.values()]
        for method, run in variants.items():
            keys = [key for key in differing_keys(run.method, rivals) if key != TRAIN_SHARE]
            if run.method[TRAIN_SHARE] < 1:
                keys.append(TRAIN_SHARE)
            words[method] = [f"{key}={run.method[key]}" for key in keys] + [
                f"{key}={value}"
                for key, value in run.used_reading.items()
                if any(each.get(key, value) != value for each in readings)
            ]
    return words


def differing_keys(settings: dict[str, Any], others: list[dict[str, Any]]) -> list[str]:
    """The keys in which these settings differ from the others.

    ``optimizer.lr`` counts only among runs with the same ``optimizer``.
    """

    def varies(key: str) -> bool:
        group = key.partition(".")[0]
        rivals = [each for each in others if group == key or each.get(group) == settings.get(group)]
        return any(each.get(key) != settings[key] for each in rivals)

    keys = [key for key in settings if varies(key)]
    # A network's input_size only repeats the run's.
    return sorted(key for key in keys if "." not in key or key.rpartition(".")[2] not in keys)
