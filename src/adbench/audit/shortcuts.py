"""Whether something other than the brain predicts the label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

ATTRIBUTES = {
    "size": "Image size",
    "format": "File format",
    "site": "Site",
    "field_strength": "Field strength",
    "age": "Age",
    "sex": "Sex",
}
_SHUFFLES = 999
_LEVEL = 0.01
_LEAST_GAIN = 0.05  # of balanced accuracy; in a large set even a trivial link is significant


@dataclass(frozen=True)
class Shortcut:
    title: str
    counts: pd.DataFrame  # a row for each value, and a column for each class
    balanced_accuracy: float
    chance: float
    p_value: float

    @property
    def found(self) -> bool:
        return self.p_value <= _LEVEL and self.balanced_accuracy >= self.chance + _LEAST_GAIN


def find_shortcuts(manifest: pd.DataFrame, classes: tuple[str, ...]) -> list[Shortcut]:
    """One for each attribute that the data gives. A person counts once, by their first row."""
    rows = manifest
    if "subject" in rows:
        rows = rows.sort_values("scan", kind="stable") if "scan" in rows else rows
        rows = rows.drop_duplicates("subject")
    return [
        _judge(title, _categories(rows[name], name), rows["label"], classes)
        for name, title in ATTRIBUTES.items()
        if name in rows
    ]


def _categories(values: pd.Series, name: str) -> pd.Series:
    if name == "age" and values.nunique() > 1:
        bands = pd.qcut(values, min(4, max(2, len(values) // 10)), duplicates="drop")
        spans = values.groupby(bands, observed=True).transform(
            lambda ages: f"{ages.min():g} to {ages.max():g}"
        )
        return spans.where(values.notna()).astype(object).fillna("unknown")
    if name == "size" and values.nunique() > max(
        20, len(values) / 5
    ):  # nearly everyone has their own
        pixels = values.map(lambda size: np.prod([int(side) for side in size.split("×")]))
        return _categories(pixels.astype(float), "age") + " pixels"
    return values.astype(object).fillna("unknown").map(str)


def _judge(title: str, values: pd.Series, labels: pd.Series, classes: tuple[str, ...]) -> Shortcut:
    counts = pd.crosstab(values.to_numpy(), labels.to_numpy())
    counts = counts[[name for name in classes if name in counts]]
    value, label = counts.index.get_indexer(values), counts.columns.get_indexer(labels)
    rng, observed = np.random.default_rng(0), counts.to_numpy()
    expected = np.outer(observed.sum(1), observed.sum(0)) / observed.sum()

    def dependence(table: np.ndarray) -> float:
        return float(((table - expected) ** 2 / expected).sum())

    shuffled = [
        dependence(
            np.bincount(
                value * counts.shape[1] + rng.permutation(label), minlength=observed.size
            ).reshape(counts.shape)
        )
        for _ in range(_SHUFFLES if len(counts) > 1 else 0)
    ]
    as_strong = sum(each >= dependence(observed) - 1e-9 for each in shuffled)
    return Shortcut(
        title,
        counts,
        lookup_accuracy(observed),
        1 / counts.shape[1],
        (1 + as_strong) / (1 + len(shuffled)),
    )


def lookup_accuracy(counts: np.ndarray) -> float:
    """Balanced accuracy of calling each person the class in which the others' value is commonest."""
    sizes, recalls = counts.sum(0), []
    for label, size in enumerate(sizes):
        shares = counts / sizes
        shares[:, label] = (counts[:, label] - 1) / max(size - 1, 1)
        best = np.isclose(shares, shares.max(1, keepdims=True))
        recalls.append((counts[:, label] * best[:, label] / best.sum(1)).sum() / size)
    return float(np.mean(recalls))
