"""What a run shows in the terminal."""

import sys
from typing import Self

from tqdm import tqdm

from adbench.config.stored import stored_settings
from adbench.evaluation.summary import current_metrics, leakage
from adbench.report import findings, statements
from adbench.store.run_folder import RunFolder
from adbench.training.fit import ProgressHook

_HEADLINE = ("balanced_accuracy", "auroc", "accuracy", "macro_f1", "mcc")


class RunProgress:
    """One bar for the whole run. A log file gets an update only every half minute."""

    def __init__(self, folds: list[int]) -> None:
        self._shares = dict.fromkeys(folds, 0.0)
        self._bar = tqdm(
            total=len(folds),
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left",
            desc="starting",
            mininterval=0.2 if sys.stderr.isatty() else 30,
            miniters=0,
            smoothing=0,
            leave=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def hook(self, fold: int) -> ProgressHook:
        def advance(share: float, words: str) -> None:
            self._shares[fold] = min(share, 1)
            under_way = [each for each, done in self._shares.items() if 0 < done < 1]
            if fold == min(under_way, default=fold):  # or the words would flicker
                self._bar.set_description_str(f"fold {fold}, {words}", refresh=False)
            self._bar.update(sum(self._shares.values()) - self._bar.n)

        return advance


def opening_lines(folder: RunFolder) -> str:
    settings, provenance = stored_settings(folder), folder.provenance()
    data = provenance["data"]
    machine = (
        f"Running on {provenance['hardware']['device']}, "
        f"where networks train at precision {provenance['precision']}."
    )
    leak = statements.leak_line(settings.protocol.name, leakage(folder))
    return "\n".join(
        [
            statements.subject_line(settings, data),
            *data["notes"],
            *statements.cautions(settings, data),
            leak,
            machine,
        ]
    )


def closing_table(folder: RunFolder) -> str:
    settings, metrics = stored_settings(folder), current_metrics(folder)
    if settings.protocol.name == "final":
        return f"\n{statements.FINAL}\nReport: {folder.report}"
    rows = [("95% intervals", "by subject", "by image")] + [
        (
            statements.METRIC_NAMES[name],
            *(statements.with_interval(metrics[level][name]) for level in ("subject", "image")),
        )
        for name in _HEADLINE
    ]
    return "\n".join(
        [
            "",
            *("  {:20}{:28}{}".format(*row) for row in rows),
            "",
            f"Guessing gives a balanced accuracy of {statements.chance_level(metrics):.3f} "
            "and an AUROC of 0.5.",
            *findings.beyond_lines(metrics),
            *statements.score_notes(metrics),
            statements.leak_line(metrics["protocol"], metrics["leakage"]),
            *statements.cautions(settings, folder.provenance()["data"]),
            f"Report: {folder.report}",
        ]
    )
