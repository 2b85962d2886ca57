"""One fold's training side, for Lightning and for methods that need no Trainer."""

from collections.abc import Iterator
from typing import Any

import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, Sampler, SequentialSampler

from adbench.data.augment import Augment
from adbench.data.rows import Rows, to_unit


class BalancedSampler(Sampler[int]):
    """As many draws as rows, shared equally between classes, repeating no row more than needed."""

    def __init__(self, labels: Tensor) -> None:
        self.members = [torch.where(labels == label)[0] for label in labels.unique()]
        self.count = len(labels)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int]:
        share = -(-self.count // len(self.members))
        draws = torch.cat(
            [
                rows[torch.randperm(len(rows))][torch.arange(share) % len(rows)]
                for rows in self.members
            ]
        )
        return iter(draws[torch.randperm(len(draws))[: self.count]].tolist())


class SliceDataModule(LightningDataModule):
    """Batches of grey images (N, 1, H, W) in [0, 1], with labels. It never holds test rows."""

    def __init__(
        self,
        train: Rows,
        val: Rows,
        num_classes: int,
        batch_size: int,
        augment: Augment,
        balance: bool,
    ) -> None:
        super().__init__()
        self.train, self.val = train, val
        self.num_classes = num_classes
        self.batch_size = batch_size
        self.augment = augment
        self.balance = balance

    def key(self) -> tuple[object, ...]:
        """Changes whenever the batches could."""
        return self.train.key, self.val.key, self.batch_size, repr(self.augment), self.balance

    def with_features(self, train: Tensor, val: Tensor) -> "SliceDataModule":
        rows = self.train.with_features(train), self.val.with_features(val)
        return SliceDataModule(*rows, self.num_classes, self.batch_size, Augment(), self.balance)

    def class_weights(self) -> Tensor:
        """The factor by which balancing changes each class's share of the training rows."""
        counts = torch.bincount(self.train.labels, minlength=self.num_classes)
        if not self.balance:
            return torch.ones(self.num_classes)
        return torch.where(counts > 0, counts.sum() / (counts * counts.count_nonzero()), 1.0)

    def train_dataloader(self) -> DataLoader:
        order = BalancedSampler(self.train.labels) if self.balance else RandomSampler(self.train)
        # Batch normalisation cannot train on a last batch of one.
        return self._loader(self.train, order, drop_last=len(self.train) % self.batch_size == 1)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        return self._loader(self.val, SequentialSampler(self.val)) if len(self.val) else []

    def _loader(self, rows: Any, order: Sampler[int], drop_last: bool = False) -> DataLoader:
        # A batch is one gather from the cache, so workers and collation would only add cost.
        return DataLoader(
            rows, batch_size=None, sampler=BatchSampler(order, self.batch_size, drop_last)
        )

    def on_after_batch_transfer(
        self, batch: tuple[Tensor, Tensor], dataloader_idx: int
    ) -> tuple[Tensor, Tensor]:
        images, labels = batch
        images = to_unit(images)
        training = self.trainer is not None and self.trainer.training
        return self.augment(images) if training else images, labels
