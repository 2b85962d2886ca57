"""The two ways of testing: on unseen people, or as the paper did."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from adbench.data.dataset import Dataset
from adbench.data.enlarge import augmented_copies
from adbench.data.splits import TRAIN, image_folds, subject_folds
from adbench.errors import InputError, require_whole


@dataclass(frozen=True)
class Protocol(ABC):
    name: str
    folds: int
    only_fold: int | None
    shuffle_labels: bool

    #: Whether classes are balanced in training, and the checkpoint is chosen on validation rows.
    guarded: ClassVar[bool]

    def __post_init__(self) -> None:
        require_whole("protocol.folds", self.folds, 2 if self.guarded else 1)
        if not isinstance(self.shuffle_labels, bool):
            raise InputError("protocol.shuffle_labels must be true or false.")
        if self.only_fold is not None:
            require_whole("protocol.only_fold", self.only_fold, 0)
            if self.only_fold >= self.folds:
                raise InputError(
                    f"protocol.only_fold counts from 0 and must be below protocol.folds={self.folds}."
                )

    def check_subjects(self, dataset: Dataset) -> None:
        if dataset.has_subjects or not (self.guarded or self.shuffle_labels):
            return
        raise InputError(
            f"Cannot tell which images show the same person: {dataset.subject_problem}. Testing on "
            "unseen people and shuffling diagnoses between people both need that, and a guess could "
            "leak. Use the complete download, or protocol=paper, which splits by image and says so."
        )

    def split(self, dataset: Dataset, seed: int, augmented: bool) -> pd.DataFrame:
        """Manifest rows for each requested fold, with ``fold``, ``role``, ``row`` and ``copy``.

        ``row`` is the original's position in the manifest, and ``copy`` is 0 for an original.
        """
        rows = dataset.manifest.assign(row=range(len(dataset.manifest)), copy=0)
        return pd.concat(
            [
                table.assign(fold=fold)
                for fold, table in enumerate(self._folds(rows, seed, augmented))
                if self.only_fold in (None, fold)
            ],
            ignore_index=True,
        )

    @abstractmethod
    def _folds(self, rows: pd.DataFrame, seed: int, augmented: bool) -> list[pd.DataFrame]: ...


@dataclass(frozen=True)
class SubjectProtocol(Protocol):
    val: float
    calibrate: bool
    guarded = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.val < 1:
            raise InputError(f"protocol.val is a share from 0 to below 1, not {self.val}.")

    def _folds(self, rows: pd.DataFrame, seed: int, augmented: bool) -> list[pd.DataFrame]:
        return [
            rows.assign(role=roles) for roles in subject_folds(rows, self.folds, self.val, seed)
        ]


@dataclass(frozen=True)
class PaperProtocol(Protocol):
    test: float
    val: float
    enlarge: str | None
    enlarge_total: float | None
    enlarge_level: float | None
    guarded = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.test > 0 and self.val >= 0 and self.test + self.val < 1):
            raise InputError(
                "protocol.test must be above 0, protocol.val at least 0 and their sum below 1, "
                f"but they are {self.test} and {self.val}."
            )
        if self.enlarge not in (None, "before_split", "after_split"):
            raise InputError("protocol.enlarge must be before_split, after_split or null.")

    def _folds(self, rows: pd.DataFrame, seed: int, augmented: bool) -> list[pd.DataFrame]:
        def copies(originals: pd.DataFrame) -> pd.DataFrame:
            return augmented_copies(originals, self.enlarge_total, self.enlarge_level, seed)

        if augmented and self.enlarge == "before_split":
            rows = pd.concat([rows, copies(rows)], ignore_index=True)
        plans = image_folds(rows["label"].to_numpy(), self.folds, self.test, self.val, seed)
        tables = [rows.assign(role=roles) for roles in plans]
        if augmented and self.enlarge == "after_split":
            tables = [pd.concat([table, copies(table[table["role"] == TRAIN])]) for table in tables]
        return tables
