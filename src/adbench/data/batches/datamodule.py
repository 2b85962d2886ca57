"""One fold's training side, for Lightning and for methods that need no Trainer."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, Sampler, SequentialSampler

from adbench.data.batches.augment import Augment
from adbench.data.batches.resident import Resident, nearest_to
from adbench.data.batches.samples import Samples, balancing_weights, to_unit


class BalancedSampler(Sampler[int]):
    """As many draws as rows, shared equally between classes, repeating no row more than needed."""

    def __init__(self, labels: Tensor, generator: torch.Generator | None = None) -> None:
        self.members = [torch.where(labels == label)[0] for label in labels.unique()]
        self.count, self.generator = len(labels), generator

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int]:
        def shuffled(rows: Tensor) -> Tensor:
            return rows[torch.randperm(len(rows), generator=self.generator)]

        share = -(-self.count // len(self.members))
        draws = torch.cat(
            [shuffled(rows)[torch.arange(share) % len(rows)] for rows in self.members]
        )
        yield from shuffled(draws)[: self.count].tolist()


class SharedBatches(Sampler[list[int]]):
    """One device's share of every batch, so that several devices take the steps that one would."""

    def __init__(self, batches: BatchSampler, rank: int, devices: int) -> None:
        self.batches, self.share = batches, slice(rank, None, devices)

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[list[int]]:
        for batch in self.batches:
            yield batch[self.share]


class FoldDataModule(LightningDataModule):
    """Batches of samples in [0, 1], with their labels. It never holds test samples."""

    def __init__(
        self,
        train: Samples,
        val: Samples,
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

    @cached_property
    def order(self) -> torch.Generator:
        """Shuffles the training rows. Made on first use, since it cannot be sent to a worker."""
        return torch.Generator()

    def key(self) -> tuple[object, ...]:
        """Changes whenever the batches could."""
        return self.train.key, self.val.key, self.batch_size, repr(self.augment), self.balance

    def with_features(self, train: Tensor, val: Tensor) -> FoldDataModule:
        rows = self.train.with_features(train), self.val.with_features(val)
        return FoldDataModule(*rows, self.num_classes, self.batch_size, Augment(), self.balance)

    def class_weights(self) -> Tensor:
        """The factor by which balancing changes each class's share of the training rows."""
        if not self.balance:
            return torch.ones(self.num_classes)
        return balancing_weights(self.train.labels, self.num_classes)

    def train_dataloader(self) -> DataLoader:
        rank, devices = (
            (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
        )
        order = (
            BalancedSampler(self.train.labels, self.order)
            if self.balance
            else RandomSampler(self.train, generator=self.order)
        )
        # Batch normalisation cannot train on a last batch of one.
        too_few = len(self.train) % self.batch_size < 2 * devices
        batches = SharedBatches(BatchSampler(order, self.batch_size, too_few), rank, devices)
        samples = self._nearby(self.train)
        if getattr(self.trainer, "overfit_batches", 0):  # the same batches in every epoch
            return _loader(list(batches), collate_fn=samples.__getitem__)
        return _loader(samples, sampler=batches)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        """Every device sees all the rows, so none is counted twice to even out the shares."""
        if not len(self.val):
            return []
        batches = BatchSampler(SequentialSampler(self.val), self.batch_size, False)
        return _loader(list(batches), collate_fn=self._nearby(self.val).__getitem__)

    def _nearby(self, samples: Samples) -> Samples | Resident:
        return nearest_to(self.trainer.strategy.root_device, samples) if self.trainer else samples

    def on_after_batch_transfer(
        self, batch: tuple[Tensor, Tensor], dataloader_idx: int
    ) -> tuple[Tensor, Tensor]:
        images, labels = batch
        images = to_unit(images)
        if self.trainer is None:
            return images, labels
        if self.trainer.training:
            images = self.augment(images)
        return images.to(self.trainer.lightning_module.dtype), labels


def _loader(dataset: Any, **options: Any) -> DataLoader:
    # A batch is one gather from the cache, so workers and collation would only add cost. With a
    # generator of its own, the loader draws nothing from the one that dropout uses.
    return DataLoader(dataset, batch_size=None, generator=torch.Generator(), **options)
