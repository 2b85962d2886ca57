"""The files of a run. docs/run-format.md describes them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from filelock import FileLock, Timeout

from adbench.errors import InputError
from adbench.spreadsheets import read_csv, to_csv
from adbench.storage import write_text

FORMAT = 1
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


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def for_settings(cls, config: dict[str, Any], default_name: str) -> "RunFolder":
        place = config["run_dir"] or Path(str(config["results_dir"]), default_name)
        return cls(Path(str(place)).expanduser())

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
        return (
            self._json("explanations.json") if (self.path / "explanations.json").exists() else None
        )

    def status(self) -> dict[str, str]:
        return self._json("status.json")

    def fold_finished(self, fold: int) -> bool:
        return (self.path / f"folds/{fold}/fit.json").exists()

    def config(self) -> dict[str, Any]:
        return yaml.load(
            (self.path / "config.yaml").read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        )

    def provenance(self) -> dict[str, Any]:
        return self._json("provenance.json")

    def metrics(self) -> dict[str, Any]:
        return self._json("metrics.json")

    def fit(self, fold: int) -> dict[str, Any]:
        return self._json(f"folds/{fold}/fit.json")

    def manifest(self) -> pd.DataFrame:
        return self._table("manifest.csv")

    def splits(self) -> pd.DataFrame:
        return self._table("splits.csv")

    def predictions(self, fold: int | None = None) -> pd.DataFrame:
        return self._table("predictions.csv" if fold is None else f"folds/{fold}/predictions.csv")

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

    @contextmanager
    def claim(self, identity: str) -> Iterator[None]:
        """Hold the folder for one run, refusing any folder that has something else in it."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise InputError(f"Another adbench process is working in {self.path}.") from error
        except OSError as error:
            raise InputError(
                f"Cannot use {self.path} as the run's folder: {error.strerror}."
            ) from error
        with lock:
            if (self.path / "provenance.json").exists():
                foreign = self.provenance().get("identity") != identity
            else:
                foreign = any(not entry.name.startswith(".") for entry in self.path.iterdir())
            if foreign:
                raise InputError(
                    f"{self.path} already holds other files, or a run with other settings or data, "
                    "and adbench overwrites neither. Choose another run_dir."
                )
            yield

    def _json(self, name: str) -> dict[str, Any]:
        return json.loads((self.path / name).read_text(encoding="utf-8"))

    def _table(self, name: str) -> pd.DataFrame:
        return read_csv(self.path / name, _TEXT_COLUMNS)
