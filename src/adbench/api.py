"""adbench from Python. docs/using-a-run.md shows each of these."""

import html
import platform
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adbench.accel.runtime import quieten_lightning
from adbench.config.composition import compose_settings
from adbench.config.own_network import Network, held_code, hold, model_settings
from adbench.config.stored import stored_settings, trained_settings
from adbench.data.identity.subjects import with_recovered_subjects
from adbench.data.splitting.splits import subject_folds
from adbench.errors import InputError, require_whole
from adbench.evaluation.summary import current_metrics
from adbench.inference.loading import load_method
from adbench.inference.prediction import predict
from adbench.methods.base import Method
from adbench.report.statements import subject_line
from adbench.runner.console import closing_table
from adbench.runner.preparation import prepare_data
from adbench.runner.run import run
from adbench.store.run_folder import RunFolder
from adbench.store.spreadsheets import read_csv, to_csv

if TYPE_CHECKING:
    from adbench.audit.findings import Audit

Place = str | Path


@dataclass(frozen=True)
class Run:
    """A finished run's folder. ``trusted`` lets its config name any class, as your own network needs."""

    path: Path
    trusted: bool = False

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        """The summary with which the command ends."""
        folder = RunFolder(self.path)
        if not folder.finished:
            return f"{self.path} is not finished."
        opening = subject_line(stored_settings(folder), folder.provenance()["data"])
        return f"{opening}\n{closing_table(folder)}"

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>'

    @property
    def config(self) -> dict[str, Any]:
        return RunFolder(self.path).config()

    @property
    def metrics(self) -> dict[str, Any]:
        return current_metrics(RunFolder(self.path))

    @property
    def predictions(self) -> pd.DataFrame:
        return RunFolder(self.path).predictions()

    @property
    def splits(self) -> pd.DataFrame:
        return RunFolder(self.path).splits()

    def method(self, fold: int = 0) -> Method:
        return load_method(self.path, fold, self.trusted)

    def predict(
        self, inputs: Place | Iterable[Place], fold: int | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The tables by image and by scan."""
        places = [
            Path(each).expanduser()
            for each in ([inputs] if isinstance(inputs, str | Path) else inputs)
        ]
        result = predict(RunFolder(self.path), places, fold, self.trusted)
        return result.images, result.scans


def train(
    *overrides: str,
    model: Network | None = None,
    input: str | Mapping[str, Any] | None = None,
    config_dir: Place | None = None,
) -> Run:
    """Do what ``adbench OVERRIDE...`` does.

    ``model`` is a network of your own: a class or a function that makes one, and is given
    ``num_classes`` if it takes that, or an instance, of which each fold trains a copy.
    ``input`` is what it takes: ``slice`` (the default), ``scan``, ``volume``, or as in
    ``{"kind": "volume", "shape": [32, 40, 32]}``. ``config_dir`` is a folder of your own configs.
    Modules in it can be imported.
    """
    command, section = ["adbench", *overrides], None
    if config_dir is not None:
        config_dir = _path(config_dir).resolve()
        command[1:1] = ["--config-dir", str(config_dir)]
    if model is not None:
        command, section = [], model_settings(model, input or "slice", print)
    elif input is not None:
        raise InputError("input= describes a network of your own, which is given as model=Net.")
    settings = compose_settings(*overrides, config_dir=config_dir, model=section)
    if config_dir is not None and str(config_dir) not in sys.path:
        sys.path.append(str(config_dir))
    quieten_lightning()
    return Run(run(settings, command).path, trusted=True)


def load_run(path: Place | Run, trusted: bool = False, model: Network | None = None) -> Run:
    """A finished run. ``model`` is its network, if that was defined in a notebook or script."""
    folder = RunFolder(_path(path))
    folder.require_finished()
    if model is not None:
        if not (code := held_code(trained_settings(folder).model)):
            raise InputError(
                f"{folder.path} names its network itself, and needs no model=. "
                "If that is your own, pass trusted=True."
            )
        # Across versions of Python, only the fitted model's scores can show that the code is the same.
        python = folder.provenance()["versions"]["python"].split(".")
        if tuple(python[:2]) != platform.python_version_tuple()[:2]:
            hold(model, known_as=code)
            load_method(folder.path, folder.metrics()["folds"][0], trusted)
        elif hold(model)[0] != code:
            raise InputError(
                f"This is not the code that trained {folder.path}. The network, or a function or "
                "value that it names, has changed. Restore that, or train again."
            )
    return Run(folder.path, trusted or (isinstance(path, Run) and path.trusted))


def audit(path: Place, *overrides: str, out: Place | None = None) -> Audit:
    """Do what ``adbench audit`` does. The result has ``leaks``, ``verdict`` and ``findings``."""
    from adbench.audit.files import audit_path

    return audit_path(_path(path), _path(out) if out else None, overrides)


def compare(
    *runs: Place | Run | Iterable[Place | Run],
    out: Place | None = None,
    names: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Do what ``adbench compare`` does with these runs or folders, and return leaderboard.csv.

    ``out`` is by default the first folder, or the one that holds the first ``Run``. ``names`` gives
    new names by the old ones.
    """
    from adbench.compare.leaderboard import write_leaderboard
    from adbench.compare.records import find_runs

    given = [
        each for some in runs for each in ([some] if isinstance(some, str | Path | Run) else some)
    ]
    if not given:
        raise InputError("Name the runs to compare, or a folder that holds them.")
    board = _path(out or (given[0].path.parent if isinstance(given[0], Run) else given[0]))
    print(write_leaderboard(list(find_runs(map(_path, given))), board, names=names))
    return read_csv(board / "leaderboard.csv", ["method", "data", "classes", "note", "folders"])


def score(
    predictions: Place | pd.DataFrame, run: Place | Run, name: str, out: Place | None = None
) -> Run:
    """Do what ``adbench score`` does with a file or table of your own predictions on a run's folds."""
    from adbench.runner.outside_predictions import score_outside

    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(predictions, pd.DataFrame):
            has_keys = any(predictions.index.names)
            table = to_csv(predictions.reset_index(drop=not has_keys))
            predictions = Path(scratch, "predictions.csv")
            predictions.write_text(table, encoding="utf-8")
        like, place = RunFolder(_path(run)), _path(out) if out else None
        return Run(score_outside(_path(predictions), like, name, place).path)


def explain(run: Place | Run, *overrides: str, trusted: bool = False) -> Run:
    """Do what ``adbench explain`` does: add or redo a finished run's explanations and report."""
    from adbench.runner import explain_later

    opened = load_run(run, trusted)
    explain_later.explain(RunFolder(opened.path), overrides, opened.trusted)
    return opened


def _path(place: Place | Run) -> Path:
    return Path(place).expanduser()


def load_data(*overrides: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The manifest that a run with these settings would split, and each row's picture as bytes."""
    settings = compose_settings(*overrides)
    cohort = prepare_data(settings)
    pixels = cohort.pixels(settings.input_size)
    return cohort.manifest, np.asarray(pixels.distinct[pixels.position])


def recover_subjects(root: Place) -> pd.DataFrame:
    """``path``, ``label``, ``subject`` and ``slice`` for a copy of the Kaggle 4-class set."""
    from adbench.data.sources.kaggle import read_kaggle

    cohort = with_recovered_subjects(read_kaggle(Path(root).expanduser()))
    if not cohort.has_subjects:
        raise InputError(
            f"Cannot tell which images show the same person: {cohort.subject_problem}."
        )
    return cohort.manifest.reindex(columns=["path", "label", "subject", "slice"])


def make_folds(
    manifest: pd.DataFrame, folds: int = 5, val: float = 0.2, split_seed: int = 0
) -> pd.DataFrame:
    """The manifest's rows once for each fold, with ``fold`` and ``role``, as in a run's splits.csv."""
    require_whole("folds", folds, 2)
    if manifest.reindex(columns=["subject", "label"]).isna().any(axis=None):
        raise InputError("Every row of the manifest needs a subject and a label.")
    plans = subject_folds(manifest.astype({"subject": str, "label": str}), folds, val, split_seed)
    return pd.concat(
        [manifest.assign(fold=fold, role=roles) for fold, roles in enumerate(plans)],
        ignore_index=True,
    )
