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


def test_useless_scores_keep_their_order_and_an_absent_class_gets_no_offset():
    labels = torch.tensor([0, 0, 2, 2])
    calibration = fitted(-torch.eye(3)[labels], labels)
    assert calibration.scale > 0
    assert calibration.offset[1] == 0
