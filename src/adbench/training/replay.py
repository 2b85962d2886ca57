"""Training on one GPU with the host out of the step: when that is safe, and the strategy that does it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import batched, islice
from typing import Any

import torch
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch import Tensor
from torch.utils.data import DataLoader

from adbench.data.batches.datamodule import FoldDataModule
from adbench.data.batches.samples import to_unit
from adbench.optim.gfsgd import GFSGD
from adbench.training.cost import activation_bytes
from adbench.training.cuda_graph import RecordedStep, Step, say_fallback
from adbench.training.fit import Training

Batch = tuple[Tensor, Tensor]

_STRETCH = 16  # steps. Lightning's work around one takes longer than a small network's step
#: Any other argument of the Trainer may act on each step, or count them.
_HARMLESS = {
    *("accelerator", "devices", "precision", "benchmark", "deterministic"),
    *("max_epochs", "min_epochs", "max_time", "limit_train_batches"),
    *("check_val_every_n_epoch", "limit_val_batches", "num_sanity_val_steps"),
    *("logger", "log_every_n_steps", "default_root_dir", "enable_model_summary"),
}
#: A recording would freeze whatever other code does in Python, such as counting or drawing a number.
_KNOWN_CODE = {"adbench", "torch", "torchvision", "timm", "monai"}
#: Bytes of activations in a run. On an H100, compiling takes 20 to 80 s and saves 3.5 s a terabyte.
_COMPILED_FROM = 5e12
_MOST_MEMORY = 0.25  # for one step's activations: a recording holds its own beside the others


def can_replay(module: Any, data: FoldDataModule, training: Training, precision: str) -> bool:
    wanted, arguments = training.cuda_graph, training.trainer
    if wanted is False or torch.device(training.device).type != "cuda" or training.devices > 1:
        return False
    set_arguments = {
        name for name, value in arguments.items() if value is not None and value is not False
    }
    parts = [*module.modules(), module.loss_function, data.augment]
    return (
        precision in ("bf16-mixed", "32-true")
        and set_arguments <= _HARMLESS
        and not isinstance(arguments.get("limit_train_batches"), float)
        and data.train.have_one_shape
        and _is_recordable(module.make_optimizer([torch.zeros(1, requires_grad=True)]))
        and (wanted is True or all(map(_is_known, parts)))
    )


def _is_known(part: Any) -> bool:
    home = getattr(part.func if isinstance(part, partial) else part, "__module__", None) or ""
    return home.partition(".")[0] in _KNOWN_CODE


def _is_recordable(optimizer: torch.optim.Optimizer) -> bool:
    counts_on_the_gpu = "capturable" in optimizer.defaults and _is_known(optimizer)
    return counts_on_the_gpu or type(optimizer) in (torch.optim.SGD, GFSGD)


def _compiled(step: Step) -> Step:
    """To torch, all networks are versions of one function, and it would give up at a sweep's ninth."""
    return torch._dynamo.config.patch(recompile_limit=256)(torch.compile(step, dynamic=False))


@dataclass(frozen=True)
class _Stretches:
    batches: DataLoader
    count: int

    def __len__(self) -> int:
        return -(-self.count // _STRETCH)

    def __iter__(self) -> Iterator[tuple[Batch, ...]]:
        yield from batched(islice(self.batches, self.count), _STRETCH, strict=False)


class Replay(SingleDeviceStrategy):
    """Gives Lightning a stretch of batches as one, and takes their steps as a Classifier would.

    The module must be in manual optimisation. Validation is left to Lightning.
    """

    def __init__(self, data: FoldDataModule, training: Training) -> None:
        super().__init__(training.device)
        self._data, self._compiles, self._folds = data, training.compile, training.folds
        self._limit = training.trainer.get("limit_train_batches")
        self._steps_an_epoch = 0
        self._forward: Step | None = None  # for whole batches, chosen at the first
        self._recorded: RecordedStep | None = None
        self._recorded_with: list[dict[str, Any]] = []

    @property
    def _module(self) -> Any:
        return self.lightning_module

    def process_dataloader(self, dataloader: Any) -> Any:
        if not self._module.trainer.training:
            return dataloader
        self._steps_an_epoch = len(range(len(dataloader))[: self._limit])
        return _Stretches(dataloader, self._steps_an_epoch)

    def batch_to_device(self, batch: Any, device: Any = None, dataloader_idx: int = 0) -> Any:
        if not self._module.trainer.training:
            return super().batch_to_device(batch, device, dataloader_idx)
        return [[each.to(self.root_device, non_blocking=True) for each in pair] for pair in batch]

    def training_step(self, stretch: list[Batch], index: int) -> Tensor:
        """The sum of the steps' losses."""
        if self._forward is None:
            self._begin(stretch[0][0])
        whole_step, losses = self._step_for_whole_batches(), []
        for samples, labels in stretch:
            is_whole = len(labels) == self._data.batch_size
            scores, loss = (whole_step if is_whole else self._plain_step)(samples, labels)
            self._module.note("train", scores, labels)
            losses.append(loss)
        return torch.stack(losses).sum()

    def teardown(self) -> None:
        self._recorded = self._forward = None
        super().teardown()

    def _begin(self, samples: Tensor) -> None:
        for group in self.optimizers[0].param_groups:
            if "capturable" in group:
                group["capturable"] = True
        with self._autocast():
            activations = activation_bytes(self._module, to_unit(samples)) * self._data.batch_size
        steps = self._steps_an_epoch * self._module.trainer.max_epochs * self._folds
        is_long = activations * steps >= _COMPILED_FROM
        compiles = is_long if self._compiles == "auto" else self._compiles
        self._forward = _compiled(self._scores_and_loss) if compiles else self._scores_and_loss
        self._records = activations < _MOST_MEMORY * torch.cuda.mem_get_info(self.root_device)[1]

    def _step_for_whole_batches(self) -> Step:
        """A recording holds the learning rate as it was, so a schedule needs a new one."""
        settings = [group | {"params": None} for group in self.optimizers[0].param_groups]
        if self._recorded is None or (
            settings != self._recorded_with and not self._recorded.failed
        ):
            self._recorded, self._recorded_with = RecordedStep(self._fast_step), settings
        return self._recorded if self._records else self._fast_step

    def _plain_step(self, samples: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self._learn(self._scores_and_loss, samples, labels)

    def _fast_step(self, samples: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        assert self._forward
        try:
            return self._learn(self._forward, samples, labels)
        # As without Triton, or a C compiler.
        except torch._dynamo.exc.TorchDynamoException as error:
            say_fallback("torch.compile", error)
            self._forward = self._scores_and_loss
            return self._plain_step(samples, labels)

    def _learn(self, forward: Step, samples: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        self.optimizers[0].zero_grad()
        scores, loss = forward(samples, labels)
        loss.backward()
        self.optimizers[0].step()
        return scores.detach(), loss.detach()

    def _scores_and_loss(self, samples: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        samples = self._data.augment(to_unit(samples))
        with self._autocast():
            scores = self._module(samples)
            return scores, self._module.loss(scores, labels)

    def _autocast(self) -> torch.autocast:
        mixed = self.precision_plugin.precision == "bf16-mixed"
        # A recording would keep the cached copies of the weights for good.
        return torch.autocast(self.root_device.type, torch.bfloat16, mixed, cache_enabled=False)
