from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from adbench.methods.calibration import Calibration


def fitted(scores, labels):
    calibration = Calibration()
    calibration.fit(
        scores, SimpleNamespace(labels=labels, table=pd.DataFrame({"subject": range(len(labels))}))
    )
    return calibration


def test_distorted_scores_return_to_the_balanced_log_odds():
    # For unit normals at -1 and +1, the log odds with equal priors are 2x.
    torch.manual_seed(0)
    labels = (torch.rand(20_000) < 0.2).long()
    x = torch.randn(20_000) + 2 * labels - 1
    scores = torch.stack([torch.full_like(x, 300), 40 * x], 1)
    assert not scores.argmax(1).any()
    restored = Calibration()
    restored.load_state_dict(fitted(scores, labels).state_dict())
    odds = restored(torch.tensor([[300.0, 0], [300, 40]])).diff()
    assert odds.flatten().tolist() == pytest.approx([0, 2], abs=0.08)


def test_useless_scores_keep_their_order():
    labels = torch.tensor([0, 0, 1, 1])
    assert fitted(-torch.eye(2)[labels], labels).scale > 0


def test_a_class_too_small_to_validate_neither_wins_everything_nor_is_ruled_out():
    labels = torch.tensor([0, 2] * 9)
    scores = 0.01 * torch.eye(3)[labels] + torch.tensor([0, 0.5, 0])
    calibration = fitted(scores, labels)
    chances = calibration(scores).softmax(1)
    assert torch.equal(chances.argmax(1), labels)
    assert chances[:, 1].mean().item() == pytest.approx(1 / 20, abs=1e-4)
    assert calibration(torch.tensor([0, 0.6, 0])).argmax() == 1


def test_uninformative_scores_do_not_fall_to_the_largest_class():
    labels = torch.tensor([0] * 16 + [1] * 4)
    scores = torch.tensor([[0.0, 1], [0, -1]] * 10)
    assert fitted(scores, labels)(scores).argmax(1).sum() == 10


def test_scores_that_differ_only_by_rounding_are_not_magnified():
    labels, calibration = torch.arange(40) % 2, Calibration()
    scores = torch.stack([1 + 1.2e-7 * labels, torch.zeros(40)], 1)
    calibration.fit(
        scores, SimpleNamespace(labels=labels, table=pd.DataFrame({"subject": range(40)}))
    )
    assert calibration(scores).softmax(1)[:, 0].tolist() == pytest.approx([0.5] * 40, abs=1e-3)
