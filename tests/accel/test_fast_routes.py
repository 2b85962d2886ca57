import copy

import numba
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from adbench import GFSGD, DenseIncepS115, speed_up
from adbench.accel import recompute
from adbench.accel.bfloat import narrowed, widened
from adbench.accel.columns import ColumnConvolution
from adbench.accel.fused import AttendAndPool
from adbench.accel.jit import launch
from adbench.accel.layers import ByteDropout, StridedConv
from adbench.accel.winograd import winograd_conv2d
from adbench.methods.classifier import Classifier
from adbench.nets.arafa import ArafaCNN
from adbench.nets.cnn3 import CNN3
from adbench.nets.frcnn import FrCNN
from adbench.store.tensors import load_tensors


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one, other, rtol=0, atol=1e-4 * other.abs().max().item())


def with_gradients(output, inputs):
    direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    return output, *torch.autograd.grad(output, inputs, direction)


@given(st.integers(1, 5), st.integers(3, 40), st.integers(3, 40), st.integers(0, 1))
def test_winograd_equals_convolution(count, height, width, padding):
    torch.manual_seed(0)
    shapes = (count, 5, height, width), (7, 5, 3, 3), (7,)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    assert_same(
        with_gradients(winograd_conv2d(*inputs, padding, torch.float32), inputs),
        with_gradients(F.conv2d(*inputs, padding=padding), inputs),
    )


@given(st.integers(1, 5), st.integers(3, 40), st.integers(3, 40), st.integers(0, 1))
def test_winograd_in_bfloat16_errs_by_about_one_rounding(count, height, width, padding):
    torch.manual_seed(0)
    shapes = (count, 24, height, width), (20, 24, 3, 3), (20,)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    output = winograd_conv2d(*inputs, padding, torch.bfloat16)
    assert output.dtype == torch.bfloat16
    exact = with_gradients(F.conv2d(*inputs, padding=padding), inputs)
    for ours, theirs in zip(with_gradients(output.float(), inputs), exact, strict=True):
        assert (ours - theirs).norm() < 1.5 * torch.finfo(torch.bfloat16).eps * theirs.norm()


@pytest.mark.parametrize("wanted", [0, 1, 2])
def test_winograd_gives_any_one_gradient_alone(wanted):
    torch.manual_seed(0)
    inputs = [torch.randn(shape) for shape in ((2, 5, 9, 6), (7, 5, 3, 3), (7,))]
    own = [inputs[wanted].requires_grad_()]
    assert_same(
        with_gradients(winograd_conv2d(*inputs, 1, torch.float32).relu_(), own),
        with_gradients(F.conv2d(*inputs, padding=1).relu_(), own),
    )


@pytest.mark.parametrize("architecture", [CNN3, FrCNN, ArafaCNN])
@pytest.mark.parametrize("for_saliency", [False, True])
@pytest.mark.parametrize(("count", "side", "training"), [(3, 16, False), (19, 29, True)])
def test_whole_networks_equal_their_plain_formulas(
    architecture, for_saliency, count, side, training
):
    torch.manual_seed(0)
    net = architecture(3, input_size=side).train(training)
    for name, weight in net.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.05)
    grey = torch.rand(count, 1, side, side)
    grey[..., :5] = 0  # a background, in which every window ties
    fast, results = speed_up(copy.deepcopy(net)), []
    # For the same masks, the plain network needs the same bytes, laid out alike.
    for name, layer in list(net.to(memory_format=torch.channels_last).named_modules()):
        if isinstance(layer, torch.nn.Dropout):
            net.set_submodule(name, ByteDropout(layer.p).train(training))
    images = [grey.requires_grad_()] if for_saliency else []
    for each, colour in ((fast, grey.expand(-1, 3, -1, -1)), (net, grey.repeat(1, 3, 1, 1))):
        torch.manual_seed(1)
        results.append(with_gradients(each(colour), [*each.parameters(), *images]))
    assert_same(*results)


def test_a_fused_block_keeps_a_dropout_rate_that_no_byte_expresses():
    plain, images = CNN3(3, 16, dropout=0.3), torch.rand(4, 3, 16, 16)
    results = []
    for net in (speed_up(copy.deepcopy(plain)), plain.to(memory_format=torch.channels_last)):
        torch.manual_seed(0)
        results.append(with_gradients(net(images), list(net.parameters())))
    assert_same(*results)


@pytest.mark.parametrize("architecture", [CNN3, FrCNN])
def test_a_nan_in_a_first_weight_is_not_hidden(architecture):
    net = speed_up(architecture(3, input_size=16)).eval()
    next(net.parameters()).data[0] = torch.nan
    assert net(torch.rand(2, 1, 16, 16).expand(-1, 3, -1, -1)).isnan().all()


@pytest.mark.parametrize("architecture", [CNN3, FrCNN])
def test_bfloat16_stays_close_to_float32(architecture):
    torch.manual_seed(0)
    net, images = (
        speed_up(architecture(3, input_size=16)).eval(),
        torch.rand(2, 1, 16, 16).expand(-1, 3, -1, -1),
    )
    with torch.autocast("cpu", torch.bfloat16):
        scores = net(images)
    assert scores.dtype == torch.bfloat16
    exact = net(images)
    torch.testing.assert_close(scores.float(), exact, rtol=0, atol=0.05 * exact.abs().max().item())


def test_kernels_round_to_bfloat16_as_torch_does():
    @numba.njit
    def there_and_back(values, stored, read):
        for index, value in enumerate(values):
            stored[index] = narrowed(value, stored)
            read[index] = widened(stored[index])

    # Every bfloat16, with lower halves on both sides of a tie. NaNs and infinities are among them.
    bits = torch.arange(-(2**15), 2**15)[:, None] << 16 | torch.tensor([0, 0x7FFF, 0x8000, 0xFFFF])
    values = bits.flatten().int().view(torch.float32)
    stored, read = torch.empty_like(values, dtype=torch.bfloat16), torch.empty_like(values)
    launch(there_and_back, values, stored, read)
    for ours in (stored.float(), read):
        torch.testing.assert_close(ours, values.bfloat16().float(), rtol=0, atol=0, equal_nan=True)


def test_attention_on_bfloat16_maps_is_the_float32_result_rounded():
    torch.manual_seed(0)
    maps, bias, gate = torch.randn(3, 100, 7, 7).bfloat16(), torch.randn(100), torch.randn(101) / 9
    direction, results = torch.randn(3, 200, 3, 3).bfloat16(), []
    for kind in (torch.bfloat16, torch.float32):
        inputs = [each.clone().requires_grad_() for each in (maps.to(kind), bias, gate)]
        with torch.autocast("cpu", enabled=kind == torch.bfloat16):
            output = AttendAndPool.apply(inputs[0], None, *inputs[1:])
        assert output.dtype == kind
        results.append((output, *torch.autograd.grad(output, inputs, direction.to(kind))))
    for coarse, exact in zip(*results, strict=True):
        torch.testing.assert_close(coarse, exact.to(coarse.dtype))


@pytest.mark.parametrize("rate", [0.25, 0.5, 0.2])
def test_dropout_drops_its_share_everywhere_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    ones = torch.ones(501, 8, 9, 9).contiguous(memory_format=torch.channels_last).requires_grad_()
    dropped = ByteDropout(rate)(ones)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (dropped == 0).float().mean((0, 2, 3)).tolist() == pytest.approx([rate] * 8, abs=0.01)
    torch.testing.assert_close(torch.autograd.grad(dropped.sum(), ones)[0], dropped)
    assert torch.equal(ByteDropout(rate).eval()(ones), ones)


@given(st.sampled_from([1, 9, 520]), st.integers(3, 12), st.integers(2, 3), st.integers(0, 1))
def test_the_column_convolution_equals_convolution(channels, side, kernel, padding):
    torch.manual_seed(0)
    shapes = (3, channels, side, side + 1), (5, channels, kernel, kernel), (5,)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    assert_same(
        with_gradients(ColumnConvolution.apply(*inputs, 2, padding), inputs),
        with_gradients(F.conv2d(*inputs, 2, padding), inputs),
    )


def test_a_strided_convolution_of_repeated_grey_equals_that_of_three_channels(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    layer, grey = StridedConv(3, 4, 3, 2, 1), torch.rand(40, 1, 13, 13)
    weights = list(layer.parameters())
    plain = F.conv2d(grey.repeat(1, 3, 1, 1), *weights, 2, 1)
    assert_same(
        with_gradients(layer(grey.expand(-1, 3, -1, -1)), weights), with_gradients(plain, weights)
    )


def test_recomputing_changes_no_output_gradient_or_statistic(monkeypatch):
    results = []
    for threshold in (0, 1 << 40):
        monkeypatch.setattr(recompute, "_FROM_BYTES", threshold)
        torch.manual_seed(0)
        net = speed_up(DenseIncepS115(3))
        results.append(
            [
                *with_gradients(net(torch.rand(32, 3, 12, 12)), list(net.parameters())),
                *net.buffers(),
            ]
        )
    assert all(map(torch.equal, *results, strict=True))


@pytest.mark.parametrize("alpha", [0.05, 0.8, 1.5, 1.95])
@pytest.mark.parametrize("restart", [False, True])
def test_gfsgds_kernel_equals_its_formula_in_float64(alpha, restart):
    torch.manual_seed(0)
    both = [torch.zeros((1 << 20) + 5, dtype=kind) for kind in (torch.float32, torch.float64)]
    optimizers = [GFSGD([weight], alpha=alpha, restart=restart) for weight in both]
    for _ in range(3):
        gradient = (5 * torch.randn(len(both[0]))).exp() * torch.randint(-1, 2, both[0].shape)
        for weight, optimizer in zip(both, optimizers, strict=True):
            weight.zero_().grad = gradient.to(weight.dtype)
            optimizer.step()
        torch.testing.assert_close(both[0].double(), both[1], rtol=1e-5, atol=0)


@pytest.mark.usefixtures("no_downloads")
def test_passing_frozen_layers_once_trains_the_same_vgg16(run_tiny, monkeypatch, tmp_path):
    settings = (
        "model=vgg16",
        "augment=none",
        "input_size=32",
        "data.slices=1",
        "trainer.max_epochs=2",
        "protocol.only_fold=0",
        "optimizer=sgd",
        "optimizer.lr=0.1",
        "trainer.precision=32",
    )
    once = run_tiny(*settings)
    monkeypatch.setattr(Classifier, "_steps", lambda self: None)
    plain = run_tiny(*settings, f"run_dir={tmp_path / 'plain'}")
    weights = load_tensors(once.weights(0))[0]
    for name, values in load_tensors(plain.weights(0))[0].items():
        if name.startswith("net."):
            torch.testing.assert_close(weights[name], values, rtol=0, atol=1e-5)
