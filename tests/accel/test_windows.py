"""The GPU's formulas for a first block, checked on a CPU against the plain layers."""

import copy

import pytest
import torch

from adbench import speed_up
from adbench.accel import layers, volume_layers
from adbench.nets.arafa import ArafaCNN
from adbench.nets.cnn3 import CNN3
from adbench.nets.cnn3d import CNN3D
from adbench.nets.frcnn import FrCNN


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: CNN3(2, dropout=0), (3, 13, 16)),
        (lambda: ArafaCNN(2), (3, 17, 15)),
        (lambda: FrCNN(2, 16), (3, 12, 15)),
        (lambda: CNN3D(2, (6, 8, 4)), (1, 6, 8, 4)),
    ],
)
def test_outputs_gradients_and_statistics_stay_the_same(monkeypatch, make, shape, compiled):
    for module in (layers, volume_layers):
        monkeypatch.setattr(module, "trains_on_a_gpu", lambda images: True)
    torch.manual_seed(0)
    plain = make().double()
    for weight in plain.parameters():
        weight.data.normal_(std=0.3)
    fast, plain = speed_up(copy.deepcopy(plain)).features[0], plain.features[0]
    fast[0].forward = None  # which the windows replace
    images = torch.rand(3, 1, *shape[1:], dtype=torch.float64).expand(-1, *shape)
    call = torch.compile(fast, backend="eager", fullgraph=True) if compiled else fast
    ours, theirs = call(images), plain(images)
    torch.testing.assert_close(ours, theirs)
    gradient = torch.randn_like(theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours, list(fast.parameters()), gradient),
        torch.autograd.grad(theirs, list(plain.parameters()), gradient),
    )
    torch.testing.assert_close(fast.state_dict(), plain.state_dict())
