"""ImageNet networks from timm and torchvision, with the input scaling that their weights expect."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from adbench.errors import InputError


@contextmanager
def _fetching_weights(name: str) -> Iterator[None]:
    try:
        yield
    except TypeError, AssertionError:
        raise  # a bad argument, not a failed download
    except Exception as error:  # the download clients' failures share no narrower base
        raise InputError(
            f"Could not get the pretrained weights of {name} ({type(error).__name__}: "
            f"{str(error)[:200]}). adbench never puts random weights in their place. Run once with a "
            "network, or copy ~/.cache/huggingface and ~/.cache/torch from a machine that has."
        ) from error


def whole_patches(name: str, input_size: int | None) -> int | None:
    """The nearest size of which a transformer's patches leave no edge unseen."""
    patch = int(found[1]) if (found := re.search(r"patch(\d+)", name)) else 1
    return input_size and max(round(input_size / patch), 1) * patch


def timm_model(name: str, pretrained: bool, input_size: int | None = None, **options: Any) -> Any:
    """``timm.create_model``, with an InputError for an unknown name or a failed download.

    A model that takes only one size is built for ``input_size``, with its position embeddings resampled.
    """
    import timm  # half a second that other models need not wait

    if ":" not in name and not timm.is_model(name):
        raise InputError(f"timm has no model named {name}. timm.list_pretrained() lists them.")
    known = None if ":" in name else timm.models.get_pretrained_cfg(name)
    if input_size and known and known.fixed_input_size and known.input_size[-1] != input_size:
        options.setdefault("img_size", input_size)
    with _fetching_weights(name):
        return timm.create_model(name, pretrained=pretrained, **options)


class Normalise(nn.Module):
    """Standardises each channel of (N, 3, H, W) images, and resizes them to any ``size``."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, mean: Sequence[float], std: Sequence[float], size: int | None = None
    ) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("mean", torch.tensor(mean)[:, None, None])
        self.register_buffer("std", torch.tensor(std)[:, None, None])

    def forward(self, images: Tensor) -> Tensor:
        if self.size and images.shape[-1] != self.size:
            images = nn.functional.interpolate(images, self.size, mode="bilinear")
        return (images - self.mean) / self.std


class TimmNet(nn.Sequential):
    """Any timm model with a new last layer. Every layer trains. ``options`` go to timm."""

    def __init__(
        self,
        name: str,
        num_classes: int,
        pretrained: bool = True,
        input_size: int | None = None,
        **options: Any,
    ) -> None:
        size = options.get("img_size") or whole_patches(name, input_size)
        net = timm_model(name, pretrained, size, num_classes=num_classes, **options)
        super().__init__(
            Normalise(net.pretrained_cfg["mean"], net.pretrained_cfg["std"], size), net
        )


class TorchvisionNet(nn.Sequential):
    """AlexNet or GoogLeNet, which timm lacks, with a new last layer. Every layer trains."""

    def __init__(
        self, name: str, num_classes: int, pretrained: bool = True, **options: Any
    ) -> None:
        import torchvision  # other models need not wait for it

        if name == "googlenet" and not pretrained:
            options |= {"aux_logits": False, "transform_input": True, "init_weights": False}
        with _fetching_weights(name):
            net = torchvision.models.get_model(
                name, weights="IMAGENET1K_V1" if pretrained else None, **options
            )
        path, last = [each for each in net.named_modules() if isinstance(each[1], nn.Linear)][-1]
        net.set_submodule(path, nn.Linear(last.in_features, num_classes))
        super().__init__(Normalise((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), net)
