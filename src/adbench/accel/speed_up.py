"""The one step that turns a plain network into a fast one."""

import torch
from torch import nn

from adbench.accel import layers
from adbench.accel.recompute import Recomputed
from adbench.accel.volume_layers import FusedVolumeBlock, PairedConv3d, SafeConv3d
from adbench.nets import denseinceps
from adbench.nets.arafa import VGG16, ArafaCNN
from adbench.nets.capsnet import ImageCapsNet
from adbench.nets.cnn3 import CNN3
from adbench.nets.cnn3d import CNN3D, VolumeBlock
from adbench.nets.frcnn import AttentionBlock, FrCNN
from adbench.nets.layers import ConvBlock
from adbench.nets.monai_nets import MonaiNet
from adbench.nets.pretrained import TimmNet, TorchvisionNet

#: From a layer's class to the class that computes the same faster.
Swaps = dict[type[nn.Module], type[nn.Module]]

_UNSTRIDED: Swaps = {
    nn.Conv2d: layers.Conv3x3,
    nn.Dropout: layers.ByteDropout,
    ConvBlock: layers.FusedConvBlock,
    AttentionBlock: layers.FusedAttentionBlock,
}
_STRIDED: Swaps = {
    nn.Conv2d: layers.StridedConv,
    denseinceps.Halve: layers.StridedHalve,
    denseinceps.Concat: layers.DenseGradientConcat,
    denseinceps.DenseBranch: Recomputed,
    denseinceps.InceptionStem: Recomputed,
    denseinceps.InvertedBottleneck: Recomputed,
}
_VOLUMES: Swaps = {nn.Conv3d: PairedConv3d, VolumeBlock: FusedVolumeBlock}
#: The kernel size, stride and padding that each class can compute.
_GEOMETRIES: dict[type[nn.Module], list[object]] = {
    layers.Conv3x3: [((3, 3), (1, 1), (0, 0)), ((3, 3), (1, 1), (1, 1))],
    layers.StridedConv: [((3, 3), (2, 2), (1, 1))],
    PairedConv3d: [((3, 3, 3), (1, 1, 1), (1, 1, 1))],
}


def speed_up[Net: nn.Module](module: Net) -> Net:
    """Make adbench's networks faster, in place, wherever they lie in ``module``.

    Parameters, state-dict keys, outputs and gradients stay the same, up to rounding and dropout's
    random draws. On a CPU the fast paths have no second derivative. A timm or torchvision model
    passed on its own is sped up too. Any other layer is left alone: even channels-last weights
    would break a network that calls ``view`` on its maps. Only, every ``nn.Conv3d`` is kept clear of
    a fault in torch's CPU gradients for small maps.

    Args:
        module: A network, or anything that holds one. A second call changes nothing.

    Returns:
        ``module`` itself.
    """
    home = type(module).__module__
    if home == "timm.models.vgg":  # its dense layers are stored as convolutions
        _convert(module.get_submodule("features"), _UNSTRIDED)
    elif home.startswith(("timm.models.", "torchvision.models.")):
        _convert(module, {})
    for net in module.modules():
        if isinstance(net, CNN3 | ArafaCNN | FrCNN | VGG16):
            _convert(net, _UNSTRIDED)
        elif isinstance(net, denseinceps.DenseIncepS115 | ImageCapsNet):
            _convert(net, _STRIDED)
        elif isinstance(net, CNN3D):
            _convert(net, _VOLUMES)
        elif isinstance(net, TimmNet | TorchvisionNet | MonaiNet):
            _convert(net, {})
        elif type(net) is nn.Conv3d:
            net.__class__ = SafeConv3d
    return module


def _convert(net: nn.Module, swaps: Swaps) -> None:
    """Changing a layer's class keeps its parameters and hooks, and draws no random numbers."""
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)
        elif isinstance(layer, nn.Conv3d):
            layer.to(memory_format=torch.channels_last_3d)
        faster = swaps.get(type(layer))
        if faster and _can_compute(faster, layer):
            layer.__class__ = faster


def _can_compute(faster: type[nn.Module], layer: nn.Module) -> bool:
    if faster not in _GEOMETRIES or not isinstance(layer, nn.Conv2d | nn.Conv3d):
        return True
    ordinary = (max(layer.dilation), layer.groups, layer.padding_mode) == (1, 1, "zeros")
    geometry = layer.kernel_size, layer.stride, layer.padding
    return ordinary and layer.bias is not None and geometry in _GEOMETRIES[faster]
