import copy
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from adbench import GFSGD


def descend(optimizer, weight, gradients):
    for gradient in gradients:
        weight.grad = torch.as_tensor(gradient, dtype=weight.dtype).expand_as(weight).clone()
        optimizer.step()
    return weight.detach().clone()


def zeros(dtype=torch.float64):
    return torch.zeros(3, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize("restart", [False, True])
def test_alpha_one_is_sgd_to_the_bit(foreach, restart):
    gradients = torch.randn(20, 3, generator=torch.Generator().manual_seed(0)).relu()
    ours, theirs = zeros(torch.float32), zeros(torch.float32)
    assert torch.equal(
        descend(GFSGD([ours], lr=0.03, alpha=1, foreach=foreach, restart=restart), ours, gradients),
        descend(torch.optim.SGD([theirs], lr=0.03), theirs, gradients),
    )


def test_a_constant_gradient_gives_the_closed_form_step():
    weight = zeros()
    optimizer = GFSGD([weight], lr=0.001, alpha=1.5)
    step = descend(optimizer, weight, [0.1] * 60) - descend(optimizer, weight, [0.1])
    assert step[0].item() == pytest.approx(1.4710e-3, rel=1e-4)


@given(st.floats(0.1, 1.9), st.lists(st.floats(-1, 1), min_size=2, max_size=8), st.booleans())
def test_steps_follow_the_papers_formula(alpha, gradients, foreach):
    expected = step = -0.01 * gradients[0]
    for gradient in gradients[1:]:
        step = -0.01 * gradient * (abs(step) + 1e-8) ** (1 - alpha) / math.gamma(2 - alpha)
        expected += step
    weight = zeros()
    result = descend(GFSGD([weight], lr=0.01, alpha=alpha, foreach=foreach), weight, gradients)
    assert result[0].item() == pytest.approx(expected, rel=1e-8, abs=1e-9)


@pytest.mark.parametrize(("restart", "factor"), [(False, 5641.9), (True, 1)])
def test_the_step_after_a_zero_gradient(restart, factor):
    weight = zeros()
    optimizer = GFSGD([weight], lr=0.001, restart=restart)
    step = descend(optimizer, weight, [0.1, 0]) - descend(optimizer, weight, [0.1])
    assert step[0].item() == pytest.approx(factor * 1e-4, rel=1e-4)


def test_a_step_that_rounds_away_does_not_blow_up_the_next():
    weight = torch.full((3,), 1000.0, requires_grad=True)
    assert descend(GFSGD([weight]), weight, [1e-3, 1.0])[0] > 999.4


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_restored_optimizer_takes_the_same_next_step(dtype):
    weight = zeros(dtype)
    optimizer = GFSGD([weight], alpha=1.3)
    twin = descend(optimizer, weight, [0.1, 1e-5]).requires_grad_()
    restored = GFSGD([twin])
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert restored.state[twin]["last_step"].dtype == torch.float32
    assert torch.equal(descend(restored, twin, [0.2]), descend(optimizer, weight, [0.2]))


def test_groups_closure_and_scheduler():
    plain, fractional, unused = zeros(), zeros(), zeros()
    optimizer = GFSGD([{"params": [plain], "alpha": 1}, {"params": [fractional, unused]}], lr=0.1)
    warm_up = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(step, 1))

    def closure():
        optimizer.zero_grad()
        loss = (plain + fractional).sum()
        loss.backward()
        return loss

    for _ in range(3):
        loss = optimizer.step(closure)
        warm_up.step()
    assert loss.item() == pytest.approx(-0.6)
    assert plain[0].item() == pytest.approx(-0.2)
    assert fractional[0].item() == pytest.approx(-0.1 - 0.1 / math.sqrt(0.1 * math.pi))
    assert not unused.any()


@pytest.mark.parametrize("settings", [{"alpha": 0}, {"alpha": 2}, {"alpha": math.nan}, {"lr": -1}])
def test_bad_settings_are_refused_in_any_group(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        GFSGD([zeros()], **settings)
    with pytest.raises(ValueError, match=next(iter(settings))):
        GFSGD([{"params": [zeros()], **settings}])
