"""Samples with their labels: all that a method is ever shown."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from adbench.config.settings import Input
from adbench.data.pictures import MapsItsFiles, Pictures, Pixels
from adbench.data.stacks import slice_orders
from adbench.store.files import fingerprint

Positions = list[int] | np.ndarray | slice
_MOST_FOR_A_MEAN = 1024
_SLICES_A_VOLUME = 16  # as far as the size of a batch goes


def to_unit(images: Tensor) -> Tensor:
    """Bytes as floats from 0 to 1."""
    return images.float().div_(255) if images.dtype == torch.uint8 else images


def balancing_weights(labels: Tensor, num_classes: int) -> Tensor:
    """The factors that give the classes present equal shares. An absent class gets 1."""
    counts = torch.bincount(labels, minlength=num_classes)
    return torch.where(counts > 0, counts.sum() / (counts * counts.count_nonzero()), 1.0)


def pixels_for(input: Input, pictures: Pictures, rows: pd.DataFrame) -> Pixels:
    """What the cache must hold of these manifest rows, for a model with this input."""
    if input.kind == "volume":
        depth, height, width = input.shape
        return pictures.volumes(rows, (depth, height, width))
    return pictures.pixels(rows["digest"], input.shape[0])


@dataclass(frozen=True)
class Samples(MapsItsFiles):
    """Slices (1, H, W) or volumes (1, D, H, W), gathered from the cache as they are asked for.

    ``table`` has a manifest row for each sample, and ``labels`` their class numbers. A sample may
    stand for several rows, as a volume does for its slices: ``of_row`` gives each row's sample.
    """

    table: pd.DataFrame
    labels: Tensor
    of_row: np.ndarray
    key: str  # changes whenever a picture, a label or the order does
    _cache: np.ndarray
    _in_cache: np.ndarray
    _copies: Tensor  # augmented, which replace the cache's pictures
    _in_copies: np.ndarray  # -1 for an original
    _features: Tensor | None = None  # when set, these stand in for the images

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, positions: Positions) -> tuple[Tensor, Tensor]:
        """A batch of uint8 samples, and their labels."""
        inputs = self._images(positions) if self._features is None else self._features[positions]
        return inputs, self.labels[positions]

    def _images(self, positions: Positions) -> Tensor:
        images = torch.from_numpy(self._cache[self._in_cache[positions]])[:, None]
        copies = torch.from_numpy(self._in_copies[positions])
        if len(self._copies):
            images[copies >= 0] = self._copies[copies[copies >= 0]]
        return images

    @property
    def images(self) -> Samples:
        """The pictures that these samples are made of, each of one shape."""
        return self

    @property
    def have_one_shape(self) -> bool:
        return True

    def with_features(self, features: Tensor) -> Samples:
        return replace(self, _features=features)

    def batches(self, slices: int) -> Iterator[Tensor]:
        """The samples in order, as floats in [0, 1], in batches that cost about so many slices."""
        size = max(slices // _SLICES_A_VOLUME, 1) if self._cache.ndim == 4 else slices
        for start in range(0, len(self), size):
            yield to_unit(self[start : start + size][0])

    def mean(self) -> Tensor:
        """The mean of an even spread of the samples."""
        most = _MOST_FOR_A_MEAN // (1 if self[:1][0].dim() == 4 else _SLICES_A_VOLUME)
        chosen = self[:: -(-len(self) // most)][0]
        return sum(map(to_unit, chosen), torch.zeros(())) / len(chosen)


@dataclass(frozen=True, kw_only=True)
class Scans(Samples):
    """Each sample is one scan's slices in order: (1, slices, H, W)."""

    _slices: Samples
    members: list[np.ndarray]  # each scan's rows, in order

    @property
    def images(self) -> Samples:
        return self._slices

    @property
    def have_one_shape(self) -> bool:
        return self._features is not None or len(set(map(len, self.members))) == 1

    def _images(self, positions: Positions) -> Tensor:
        """A shorter scan repeats slices, to match the longest in its batch."""
        scans = [self.members[at] for at in np.arange(len(self))[positions]]
        count = max(map(len, scans))
        rows = np.concatenate([scan[np.arange(count) * len(scan) // count] for scan in scans])
        return self._slices[rows][0].unflatten(0, (len(scans), count)).transpose(1, 2)

    def batches(self, slices: int) -> Iterator[Tensor]:
        """Only scans of one length share a batch, so that none is padded."""
        for count, same in groupby(range(len(self)), lambda at: len(self.members[at])):
            positions, size = list(same), max(slices // count, 1)
            for start in range(0, len(positions), size):
                yield to_unit(self[positions[start : start + size]][0])


def gather_slices(table: pd.DataFrame, pixels: Pixels, labels: np.ndarray, key: object) -> Samples:
    """One sample for each row of ``table``, whose column ``row`` leads into ``pixels.position``."""
    table = table.reset_index(drop=True)
    described = table.drop(columns=["row", "fold", "role"], errors="ignore").to_csv(index=False)
    return Samples(
        table,
        torch.tensor(labels, dtype=torch.int64),
        np.arange(len(table)),
        fingerprint(described, pixels.key, labels.tolist(), key),
        pixels.distinct,
        pixels.position[table["row"].to_numpy()],
        torch.empty(0),
        np.full(len(table), -1),
    )


def with_copies(slices: Samples, is_copy: np.ndarray, copies: Tensor) -> Samples:
    return replace(slices, _copies=copies, _in_copies=np.where(is_copy, is_copy.cumsum() - 1, -1))


def as_input(input: Input, rows: Samples, scans: np.ndarray) -> Samples:
    """Join rows into the samples that a model takes. ``scans`` is equal for the rows of one scan."""
    if input.kind == "slice" or not len(rows):
        return rows
    _, first, of_row = np.unique(scans, return_index=True, return_inverse=True)
    joined = replace(
        rows,
        table=rows.table.iloc[first].reset_index(drop=True),
        labels=rows.labels[first],
        of_row=of_row,
        key=fingerprint(rows.key, input.kind, of_row.tolist()),
        _in_cache=rows._in_cache[first],
        _in_copies=rows._in_copies[first],
    )
    if input.kind == "volume":
        return joined
    members = slice_orders(rows.table, of_row)
    return Scans(**vars(joined), _slices=rows, members=members)
