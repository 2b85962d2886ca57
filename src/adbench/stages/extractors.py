"""Feature extractors that learn nothing from the data, and so can be shared between folds."""

import re
from functools import lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adbench.accel.speed_up import speed_up
from adbench.nets.pretrained import Normalise, timm_model, whole_patches
from adbench.stages.capabilities import Restricted
from adbench.stages.segmenters import Segmenter

_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


class PLTP(Restricted):
    """Local ternary patterns: an upper and a lower 256-bin density for each cell of a grid."""

    blocks_gradients = "the texture histograms"

    def __init__(self, threshold: int = 5, grid: int = 2) -> None:
        super().__init__()
        self.threshold, self.grid = threshold, grid

    def forward(self, images: Tensor) -> Tensor:
        grey = (images[:, 0] * 255).round().short()
        centre = grey[:, 1:-1, 1:-1]
        height, width = centre.shape[1:]
        codes = centre.new_zeros(len(grey), 2, height, width)
        for bit, (row, column) in enumerate(_NEIGHBOURS):
            step = grey[:, row : row + height, column : column + width] - centre
            codes.add_(
                torch.stack([step >= self.threshold, step <= -self.threshold], 1), alpha=1 << bit
            )
        densities = []
        for band in codes.long().tensor_split(self.grid, dim=2):
            for cell in band.tensor_split(self.grid, dim=3):
                bins = cell.flatten(2)
                counts = images.new_zeros(len(grey), 2, 256).scatter_add_(
                    2, bins, images.new_ones(bins.shape)
                )
                densities.append(counts.flatten(1) / bins.shape[2])
        return torch.cat(densities, 1)


@lru_cache(maxsize=2)
def _frozen_model(name: str, size: int | None) -> Any:
    """Loaded once for all folds, which is safe because nothing changes it."""
    return speed_up(timm_model(name, True, size, num_classes=0).eval().requires_grad_(False))


class ImageNetFeatures(nn.Module):
    """A frozen timm model's pooled features, or for a VGG those of fc6 and fc7.

    The weights stay out of the state dict: they are public, and VGG-16's alone are 537 MB a fold.
    """

    def __init__(self, name: str, input_size: int | None = None) -> None:
        super().__init__()
        self.name, self.input_size = name, whole_patches(name, input_size)
        self.is_vgg = re.match(r"vgg\d", name) is not None
        self.net = _frozen_model(name, self.input_size)
        pooled = getattr(self.net, "head_hidden_size", self.net.num_features)
        self.width = 2 * pooled if self.is_vgg else pooled
        self.normalise = Normalise(
            self.net.pretrained_cfg["mean"], self.net.pretrained_cfg["std"], self.input_size
        )
        self.register_state_dict_post_hook(_leave_out_net)
        self.register_load_state_dict_pre_hook(_keep_own_net)

    def train(self, mode: bool = True) -> ImageNetFeatures:
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        images = self.normalise(images.expand(-1, 3, -1, -1))
        if not self.is_vgg:
            return self.net(images)
        # timm stores fc6 and fc7 as convolutions over the 7×7 maps of a 224×224 image.
        values = F.adaptive_avg_pool2d(self.net.forward_features(images), 7).flatten(1)
        layers = []
        for dense in (self.net.pre_logits.fc1, self.net.pre_logits.fc2):
            values = F.linear(values, dense.weight.flatten(1), dense.bias).relu()
            layers.append(values)
        return torch.cat(layers, 1)


def _leave_out_net(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name in [name for name in state if name.startswith(f"{prefix}net.")]:
        del state[name]


def _keep_own_net(module: ImageNetFeatures, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    state.update(module.net.state_dict(prefix=f"{prefix}net."))


class FixedFeatures(Restricted):
    """Blank what the segmenter rejects, then join the extractors' features."""

    def __init__(
        self, extractors: dict[str, nn.Module | None], segmenter: Segmenter | None = None
    ) -> None:
        super().__init__()
        self.segmenter, self.segments = segmenter, segmenter is not None
        self.blocks_gradients = None if segmenter is None else "the segmentation"
        self.extractors = nn.ModuleDict(
            {name: each for name, each in extractors.items() if each is not None}
        )
        if not self.extractors:
            raise ValueError("at least one extractor is needed")

    def forward(self, images: Tensor) -> Tensor:
        if self.segmenter is not None:
            masks = [
                torch.from_numpy(self.segmenter(image)) for image in images[:, 0].numpy(force=True)
            ]
            images = images * torch.stack(masks)[:, None].to(images.device)
        return torch.cat([extract(images) for extract in self.extractors.values()], 1)
