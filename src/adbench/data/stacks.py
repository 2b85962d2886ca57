"""Where whole volumes come from: a volume file, or the stack of a scan's flat images."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from PIL import Image

from adbench.data.aligned import AlignedScan
from adbench.errors import InputError, listing

Shape = tuple[int, int, int]  # depth, height, width


@dataclass(frozen=True, eq=False)
class Alignment:
    """How a volume fared in standard preprocessing. ``key`` changes whenever ``read``'s result could."""

    key: str
    quality: float
    reason: str | None  # why it failed its check
    read: Callable[[], AlignedScan]


@dataclass(frozen=True, eq=False)
class VolumeFile:
    """``read`` gives its whole head at a shape, and ``key`` changes whenever that could."""

    key: str
    read: Callable[[Shape], np.ndarray]
    alignment: Alignment | None = None


def scan_columns(rows: pd.DataFrame) -> list[str]:
    """The columns that together name a row's scan."""
    return [key for key in ("subject", "scan") if key in rows]


def ordered_stacks(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Each scan's rows in the order of ``slice``, or else of their file names.

    Unlabelled rows, as ``predict`` reads them, name their ``scan`` without a subject.
    """
    if rows.empty:
        return []
    keys = scan_columns(rows)
    if "subject" not in keys and ("label" in rows or not keys):
        raise InputError(
            "There are no volumes: the images are flat, and their subjects are unknown, so nothing "
            "says which of them are slices of one scan."
        )
    stacks = [
        rows.iloc[at]
        for at in slice_orders(rows, rows.groupby(keys, dropna=False).ngroup().to_numpy())
    ]
    if single := [scan["path"].iloc[0] for scan in stacks if scan["digest"].nunique() == 1]:
        raise InputError(
            f"A volume needs several slices, and each of these is its scan's only image: {listing(single)}."
        )
    return stacks


def in_order(scan: pd.DataFrame) -> pd.DataFrame:
    return scan.iloc[slice_orders(scan, np.zeros(len(scan), int))[0]]


def slice_orders(rows: pd.DataFrame, scan_of_row: np.ndarray) -> list[np.ndarray]:
    """For scans 0, 1, …, the positions of their rows: by ``slice`` if all have one, and then by name."""
    numbers = rows.reindex(columns=["slice"])["slice"]
    numbered = numbers.notna().groupby(scan_of_row).transform("all")
    keys = [
        (scan, number, _natural(PurePosixPath(path).name), _natural(path))
        for scan, number, path in zip(
            scan_of_row.tolist(),
            numbers.where(numbered, 0).tolist(),
            rows["path"].tolist(),
            strict=True,
        )
    ]
    order = np.array(sorted(range(len(rows)), key=keys.__getitem__), int)
    return np.split(order, np.bincount(scan_of_row).cumsum()[:-1])


def _natural(name: str) -> list[int | str]:
    """A sort key that puts 2 before 10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts]


def stacked(slices: Sequence[Image.Image], shape: Shape) -> np.ndarray:
    """Grey pictures resized along all three axes, without aliasing."""
    depth, height, width = shape
    smaller = [each.resize((width, height), Image.Resampling.BILINEAR) for each in slices]
    planes = np.stack([np.asarray(each) for each in smaller])
    columns = Image.fromarray(planes.reshape(len(slices), -1))
    resized = columns.resize((height * width, depth), Image.Resampling.BILINEAR)
    return np.asarray(resized).reshape(shape)
