"""What every method promises, whether it is a network, a pipeline or a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from adbench.config.settings import InputKind
from adbench.data.batches.samples import Samples
from adbench.methods.reuse import Reuse, tensor_digest
from adbench.training.fit import FitRecord, ProgressHook, Training, no_progress
from adbench.training.scores import PREDICT_BATCH, outputs

if TYPE_CHECKING:
    from adbench.data.batches.datamodule import FoldDataModule

RULED_OUT = -1e4  # a finite score that softmax turns into exactly 0


@dataclass(frozen=True)
class Frozen:
    """A method's first steps, where they learn nothing: each sample passes them once for all folds and runs.

    ``key`` must change whenever their settings or code do. Their weights are added to it.
    """

    layers: nn.Module
    key: str
    gives_maps: bool = False  # rather than vectors

    def identity(self) -> tuple[str, str]:
        return self.key, tensor_digest(*self.layers.state_dict().values())

    def features(
        self,
        samples: Samples,
        device: torch.device | str,
        reuse: Reuse,
        progress: ProgressHook = no_progress,
    ) -> Tensor:
        """(samples, …), from the cache where it has them."""
        features = reuse.features(self.layers, self.identity(), samples, device, progress)
        if self.gives_maps:
            return features.view(
                -1, *outputs(self.layers, [next(samples.batches(1))], device).shape[1:]
            )
        return features

    def of_fold(
        self, data: FoldDataModule, training: Training, reuse: Reuse
    ) -> tuple[Tensor, Tensor]:
        """The features of the training and of the validation samples."""
        train = self.features(data.train, training.device, reuse, training.part(0, 0.8).progress)
        if not len(data.val):
            return train, train[:0]
        return train, self.features(
            data.val, training.device, reuse, training.part(0.8, 1).progress
        )


class Method(nn.Module):
    """Maps a batch of samples in [0, 1] to (N, classes) scores, whose softmax is the probabilities.

    The model's config declares what a sample is: see ``Input``. A head is a method too, on
    (N, features). Everything that ``fit`` learns is in the state dict.
    """

    #: What it can be declared to take, and what it was.
    input_kinds: tuple[InputKind, ...] = ("slice",)
    input_kind: InputKind = "slice"
    reads_images = True
    #: The manifest's columns that this method reads instead of images.
    needs: tuple[str, ...] = ()

    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        raise TypeError(f"{type(self).__name__} must define fit")

    def check(self, batch: Tensor, num_classes: int) -> None:
        """Before any training, raise if the method could not work on such a batch."""

    def frozen_and_trained(self) -> tuple[Frozen, nn.Module] | None:
        """The method as two steps, if the first learns nothing."""
        return None

    def inputs(self, samples: Samples, batch_size: int) -> Iterator[Tensor]:
        return samples.batches(batch_size)

    def score_samples(self, samples: Samples, device: torch.device | str = "cpu") -> Tensor:
        """(samples, classes) on the CPU."""
        if (steps := self.frozen_and_trained()) is None:
            return outputs(self, self.inputs(samples, PREDICT_BATCH), device)
        frozen, trained = steps
        features = frozen.features(samples, device, Reuse())
        return outputs(trained, features.split(PREDICT_BATCH), device)


class DataSized(nn.Module):
    """A module whose own buffers take their shape from the data, and so from a state dict."""

    def __init__(self) -> None:
        super().__init__()
        self.register_load_state_dict_pre_hook(_resize_buffers)


def _resize_buffers(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name, buffer in module.named_buffers(recurse=False):
        if prefix + name in state:
            setattr(module, name, torch.empty_like(state[prefix + name], device=buffer.device))
