"""The files of a run. docs/run-format.md describes them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from filelock import FileLock, Timeout

from adbench.errors import InputError
from adbench.store import migrations
from adbench.store.files import file_checksum, remove_partials, write_text
from adbench.store.spreadsheets import read_csv, to_csv
from adbench.store.versions import fitting_code

FORMAT = 2
_LONGEST_NAME = 200  # bytes; file systems allow 255
_TEXT_COLUMNS = (
    "path",
    "subject",
    "label",
    "scan",
    "role",
    "digest",
    "group",
    "sex",
    "site",
)


def probability_columns(classes: Iterable[str]) -> list[str]:
    return [f"p_{name}" for name in classes]


def folder_name(words: Iterable[str], identity: str) -> str:
    readable = re.sub(r"[^\w.-]+", "_", "-".join(words)).lstrip(".")
    return f"{readable.encode()[:_LONGEST_NAME].decode(errors='ignore')}-{identity[:10]}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def placed(cls, run_dir: str | None, results_dir: str | None, default_name: str) -> RunFolder:
        """``run_dir``, or else the folder with this hash, whatever the run was called then."""
        if run_dir:
            return cls(Path(run_dir).expanduser())
        parent = Path(results_dir or ".").expanduser()
        earlier = sorted(parent.glob(f"*-{default_name.rpartition('-')[2]}/provenance.json"))
        return cls(earlier[0].parent if earlier else parent / default_name)

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def template(self) -> Path:
        return self.path / "template.nii.gz"

    @property
    def finished(self) -> bool:
        return (self.path / "metrics.json").exists()

    def weights(self, fold: int) -> Path:
        return self.path / "folds" / str(fold) / "weights.safetensors"

    def training_images(self, fold: int) -> Path:
        return self.weights(fold).with_name("training_images.safetensors")

    def saliency(self, fold: int) -> Path:
        return self.weights(fold).with_name("saliency.safetensors")

    def explanations(self) -> dict[str, Any] | None:
        if not (self.path / "explanations.json").exists():
            return None
        return migrations.upgrade_explanations(self._json("explanations.json"))

    def remove_explanations(self) -> None:
        """The index goes first, so that it never describes other maps than those beside it."""
        (self.path / "explanations.json").unlink(missing_ok=True)
        for pattern in ("folds/*/saliency.safetensors", "figures/explanations_of_class_*.png"):
            for path in self.path.glob(pattern):
                path.unlink()

    @property
    def code(self) -> Path:
        return self.path / "code"

    @property
    def seen_images(self) -> Path:
        return self.path / "seen_images.safetensors"

    def worst_scans(self) -> dict[str, Any] | None:
        """None where no scan was aligned."""
        return self._json("worst_scans.json") if (self.path / "worst_scans.json").exists() else None

    def checkpoints(self, fold: int) -> Path:
        return self.weights(fold).with_name("checkpoints")

    def status(self) -> dict[str, str]:
        return (
            self._json("status.json")
            if (self.path / "status.json").exists()
            else {"state": "running", "message": ""}
        )

    def require_finished(self) -> None:
        if not self.finished:
            raise InputError(
                f"{self.path} is not the folder of a finished run: it has no metrics.json."
            )
        self.metrics()

    def fold_finished(self, fold: int) -> bool:
        return (self.path / f"folds/{fold}/fit.json").exists()

    def seal_fold(self, fold: int, fit: dict[str, Any]) -> None:
        """Mark the fold as done, with the checksums of all that it has written."""
        files = [
            path for path in self.weights(fold).parent.glob("[!.]*.*") if path.name != "fit.json"
        ]
        self.write_json(
            f"folds/{fold}/fit.json",
            fit
            | {
                "checksums": {
                    path.name: file_checksum(path) for path in files if path != self.saliency(fold)
                }
            },
        )

    def fold_intact(self, fold: int) -> bool:
        try:
            checksums = self.fit(fold)["checksums"]
            return all(
                file_checksum(self.weights(fold).with_name(name)) == checksum
                for name, checksum in checksums.items()
            )
        except OSError, ValueError, KeyError:
            return False

    def config(self) -> dict[str, Any]:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        return migrations.upgrade_config(
            yaml.load((self.path / "config.yaml").read_bytes(), loader)
        )

    def provenance(self) -> dict[str, Any]:
        return migrations.upgrade_provenance(self._json("provenance.json"))

    def metrics(self) -> dict[str, Any]:
        metrics = self._json("metrics.json")
        if metrics["format"] > FORMAT:
            raise InputError(
                f"{self.path} has run format {metrics['format']}. Upgrade adbench to open it."
            )
        return migrations.upgrade_metrics(metrics)

    def fit(self, fold: int) -> dict[str, Any]:
        return migrations.upgrade_fit(self._json(f"folds/{fold}/fit.json"))

    def manifest(self) -> pd.DataFrame:
        return self._table("manifest.csv")

    def splits(self) -> pd.DataFrame:
        return self._table("splits.csv")

    def predictions(self, fold: int | None = None) -> pd.DataFrame:
        return self._table("predictions.csv" if fold is None else f"folds/{fold}/predictions.csv")

    def validation(self) -> pd.DataFrame | None:
        """All folds' predictions for their validation people, where they are stored."""
        tables = [
            read_csv(p, _TEXT_COLUMNS) for p in sorted(self.path.glob("folds/*/validation.csv"))
        ]
        return pd.concat(tables, ignore_index=True) if tables else None

    def misjudged_pictures(self) -> dict[str, str]:
        return self._json("misjudged.json") if (self.path / "misjudged.json").exists() else {}

    def attention(self) -> pd.DataFrame | None:
        """The weight that attention pooling gave to each test slice."""
        paths = sorted(self.path.glob("folds/*/attention.csv"))
        return pd.concat(read_csv(path, _TEXT_COLUMNS) for path in paths) if paths else None

    def curves(self, fold: int) -> pd.DataFrame | None:
        path = self.path / f"folds/{fold}/curves.csv"
        return pd.read_csv(path) if path.exists() else None

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(
            self.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        )

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        write_text(self.path / name, json.dumps(content, indent=2, allow_nan=False) + "\n")

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        write_text(self.path / name, to_csv(table))

    def set_status(self, state: str, message: str = "") -> None:
        self.write_json("status.json", {"state": state, "message": message})

    def finish(self, metrics: dict[str, Any]) -> None:
        """metrics.json comes last, because it marks the run as done."""
        self.set_status("finished")
        self.write_json("metrics.json", metrics)

    def note_failure(self, error: BaseException) -> None:
        with suppress(OSError):  # the disk may be full
            if self.status()["state"] == "running":
                if isinstance(error, Exception):
                    self.set_status("failed", str(error))
                else:
                    self.set_status("stopped")

    @contextmanager
    def claim_fold(self, fold: int, wait: bool) -> Iterator[bool]:
        """Whether this process now holds the fold. The system frees it if the process dies."""
        try:
            lock = FileLock(self.path / f".fold{fold}.lock").acquire(blocking=wait)
        except Timeout:
            yield False
            return
        with lock:
            remove_partials(self.checkpoints(fold), self.weights(fold).parent)
            yield True

    @contextmanager
    def claim(self, identity: str) -> Iterator[None]:
        """Hold the run's own files, refusing any folder that has something else in it."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / ".lock").acquire()
        except OSError as error:
            raise InputError(
                f"Cannot use {self.path} as the run's folder: {error.strerror}."
            ) from error
        with lock:
            if (self.path / "provenance.json").exists():
                self._require_identity(identity)
            elif any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise InputError(
                    f"{self.path} already holds other files, and adbench overwrites neither those "
                    "nor another run. Choose another run_dir."
                )
            yield

    def _require_identity(self, identity: str) -> None:
        stored = self.provenance()
        if stored.get("identity") == identity:
            return
        other = "a run with other settings, data or code of your own"
        if "versions" in stored and stored["fitting_code"] != fitting_code():
            other = f"a run by other code of adbench (version {stored['versions']['adbench']})"
        raise InputError(
            f"{self.path} holds {other}, and adbench overwrites neither that nor goes on with it. "
            "Choose another run_dir."
        )

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self.path / name).read_bytes())
        except ValueError as error:
            raise InputError(
                f"{self.path / name} is damaged ({error}). Restore it, or start the run in a new folder."
            ) from error

    def _table(self, name: str) -> pd.DataFrame:
        return read_csv(self.path / name, _TEXT_COLUMNS)
