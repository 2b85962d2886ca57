"""The staged methods: features, then selection, then a head. Any of each works with the others."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from adbench.data.cohort import person_column
from adbench.errors import InputError
from adbench.methods.base import DataSized, Frozen, Method
from adbench.methods.network import Network
from adbench.methods.reuse import Reuse, Stage, tensor_digest
from adbench.stages.selection import Selector
from adbench.store.files import derive_seed
from adbench.training.fit import FitRecord, Training
from adbench.training.scores import outputs

if TYPE_CHECKING:
    from adbench.data.batches.datamodule import FoldDataModule


class LearntFeatures(nn.Module):
    """What a network feeds to the last linear layer that it runs."""

    def __init__(self, classifier: Network) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, images: Tensor) -> Tensor:
        fed: list[Tensor] = []

        def keep(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            fed[:] = inputs[:1]

        hooks = [
            layer.register_forward_pre_hook(keep)
            for layer in self.modules()
            if isinstance(layer, nn.Linear)
        ]
        try:
            self.classifier(images)
        finally:
            for hook in hooks:
                hook.remove()
        if not fed:
            raise InputError(
                "A head takes the input of the network's last linear layer, but this network has none."
            )
        return fed[0].flatten(1)


class Pipeline(Method, DataSized):
    """``features_key`` must change whenever the settings or code of ``features`` do."""

    kept: Tensor
    mean: Tensor
    scale: Tensor
    head: Method

    def __init__(
        self,
        features: nn.Module,
        features_key: str,
        selector: Selector | None,
        make_head: Callable[[int], Method],
    ) -> None:
        super().__init__()
        self.features, self.features_key = features, features_key
        self.selector, self.make_head = selector, make_head
        self.register_buffer("kept", torch.empty(0, dtype=torch.int64))
        self.register_buffer("mean", torch.empty(0))
        self.register_buffer("scale", torch.empty(0))
        self.register_load_state_dict_pre_hook(_make_head)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.selected(self.features(images)))

    def frozen_and_trained(self) -> tuple[Frozen, nn.Module]:
        return self._frozen(), _AfterFeatures(self)

    def check(self, batch: Tensor, num_classes: int) -> None:
        features = outputs(self.features, [batch])
        if len(features) != len(batch):
            raise InputError("A head needs a last linear layer that gets one row for each sample.")
        self.make_head(features.shape[1]).check(features, num_classes)

    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        reuse, learns = Reuse(), isinstance(self.features, LearntFeatures)
        backbone = self._fit_backbone(data, training.part(0, 0.7), reuse) if learns else FitRecord()
        training = training.part(0.7, 1) if learns else training

        train, val = self._frozen().of_fold(data, training.part(0, 0.6), reuse)
        self.mean = train.mean(0)
        # A feature that is all but constant in training would otherwise be huge on new people.
        spread = train.std(0)
        self.scale = torch.where(spread > 1e-6, 1 / spread, 0.0)
        self.kept = self._select(
            (train - self.mean) * self.scale, data, training.part(0.6, 0.8), reuse
        )

        # A fresh stream, so that the head is the same whether earlier stages ran or were reused.
        torch.manual_seed(derive_seed("head", training.seed))
        self.head = self.make_head(len(self.kept))
        record = self.head.fit(
            data.with_features(self.selected(train), self.selected(val)),
            replace(training.part(0.8, 1), stage="head"),
        )
        if not record.curves:
            record.curves, record.chosen_epoch = backbone.curves, backbone.chosen_epoch
        record.reused_seconds += reuse.saved_seconds + backbone.reused_seconds
        record.details |= {"features": train.shape[1], "selected_features": len(self.kept)}
        return record

    def selected(self, features: Tensor) -> Tensor:
        mean, scale, kept = (
            each.to(features.device) for each in (self.mean, self.scale, self.kept)
        )
        return ((features - mean) * scale)[:, kept]

    def _frozen(self) -> Frozen:
        return Frozen(self.features, self.features_key)

    def _fit_backbone(self, data: FoldDataModule, training: Training, reuse: Reuse) -> FitRecord:
        def train() -> Stage:
            assert isinstance(self.features, LearntFeatures)
            record = self.features.classifier.fit(data, training)
            return self.features.state_dict(), asdict(record)

        weights, record = reuse.stage(
            "backbones", (self._frozen().identity(), data.key(), training.key), train
        )
        self.features.load_state_dict(weights)
        return FitRecord(**record)

    def _select(
        self, features: Tensor, data: FoldDataModule, training: Training, reuse: Reuse
    ) -> Tensor:
        selector, seed = self.selector, derive_seed("selection", training.seed)
        if selector is None:
            return torch.arange(features.shape[1])
        table = data.train.table
        units = table[person_column(table) if training.by_subject else "row"]
        fitness = selector.fitness(features, data.train.labels, units, seed)

        def search() -> Stage:
            mask = selector.select(
                fitness, seed, lambda share: training.progress(share, "selection")
            )
            return {"kept": mask.nonzero()[:, 0]}, None

        problem = tensor_digest(fitness.contributions, fitness.targets)
        return reuse.stage("selections", (repr(selector), problem, seed), search)[0]["kept"]


class _AfterFeatures(nn.Module):
    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self.head, self.selected = pipeline.head, pipeline.selected

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.selected(features))


def _make_head(pipeline: Pipeline, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    pipeline.head = pipeline.make_head(len(state[f"{prefix}kept"]))
