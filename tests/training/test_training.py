import lightning
import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from torch.utils.data import DataLoader, TensorDataset

from adbench import build_method, compose, load_method
from adbench.config.composition import compose_settings
from adbench.config.groups import choices
from adbench.methods import classifier
from adbench.runner.plan import make_plan
from adbench.training.fit import Training
from adbench.training.scores import to_probabilities

SMALL_CNN = ("model=cnn3", "input_size=16", "batch_size=8", "protocol.only_fold=0")


def test_the_tested_weights_are_those_of_the_best_validation_epoch(run_tiny, tiny):
    overrides = (
        *SMALL_CNN,
        "trainer.max_epochs=6",
        "protocol.shuffle_labels=true",
        "protocol.val=0.5",
        "protocol.calibrate=false",
        "trainer.precision=32",
    )
    folder = run_tiny(*overrides)
    curves, chosen = folder.curves(0).set_index("epoch"), folder.fit(0)["chosen_epoch"]
    assert curves.index.tolist() == [1, 2, 3, 4, 5, 6]
    assert curves["train_loss"].nunique() == 6
    assert curves["val_auroc"][chosen] == curves["val_auroc"].max()
    val = make_plan(compose_settings(*tiny, *overrides)).folds.samples(0, "val")
    probabilities = to_probabilities(load_method(folder.path).score_samples(val))
    assert roc_auc_score(val.labels, probabilities, multi_class="ovr") == pytest.approx(
        curves["val_auroc"][chosen]
    )
    assert -np.log(probabilities[range(len(val)), val.labels]).mean() == pytest.approx(
        curves["val_loss"][chosen]
    )


def test_the_paper_protocol_tests_the_last_epoch_without_balancing(run_tiny, tiny, monkeypatch):
    falling = iter([0.9, 0.8, 0.7])  # so that choosing an epoch would give the first
    monkeypatch.setattr(classifier, "macro_auroc", lambda *_: next(falling))
    overrides = (
        *SMALL_CNN,
        "protocol=paper",
        "protocol.folds=1",
        "protocol.val=0.3",
        "data.subjects=[12,6,0,6]",
        "trainer.max_epochs=3",
        "trainer.precision=32",
    )
    folder = run_tiny(*overrides)
    curves, fit = folder.curves(0).set_index("epoch"), folder.fit(0)
    assert curves["val_auroc"].idxmax() == 1
    assert fit["chosen_epoch"] == 3
    assert fit["class_weights"] == [1, 1, 1]
    val = make_plan(compose_settings(*tiny, *overrides)).folds.samples(0, "val")
    tested = to_probabilities(load_method(folder.path).score_samples(val))
    assert -np.log(tested[range(len(val)), val.labels]).mean() == pytest.approx(
        curves["val_loss"][3]
    )


@pytest.mark.parametrize("optimizer", choices("optimizer"))
def test_a_configured_network_trains_in_a_users_own_trainer(optimizer):
    torch.manual_seed(0)
    module = build_method(compose(*SMALL_CNN, f"optimizer={optimizer}"), num_classes=2)
    before = [weight.clone() for weight in module.parameters()]
    loader = DataLoader(TensorDataset(torch.rand(8, 3, 16, 16), torch.arange(8) % 2), batch_size=4)
    lightning.Trainer(
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        accelerator="cpu",
        gradient_clip_val=1,
    ).fit(module, loader)
    assert type(module.trainer.optimizers[0]).__name__.lower() == optimizer
    assert not any(map(torch.equal, before, module.parameters(), strict=True))


@pytest.mark.parametrize(
    ("model", "task", "oracle"),
    [
        ("nearest_neighbour", "native", KNeighborsClassifier(1)),
        (
            "linear",
            "native",
            LogisticRegression(alpha=100, class_weight="balanced", tol=1e-8, max_iter=999),
        ),
        (
            "linear",
            "binary",
            LogisticRegression(alpha=100, class_weight="balanced", tol=1e-8, max_iter=999),
        ),
    ],
)
def test_baselines_equal_scikit_learns(tiny, model, task, oracle):
    plan = make_plan(compose_settings(*tiny, f"model={model}", f"task={task}", "input_size=16"))
    side, test, method = plan.training_side(0), plan.folds.samples(0, "test"), plan.new_method()
    method.fit(side, Training({}))
    train_pixels, test_pixels = (rows[:][0].flatten(1).numpy() / 255 for rows in (side.train, test))
    expected = oracle.fit(train_pixels, side.train.labels).predict_proba(test_pixels)
    np.testing.assert_allclose(to_probabilities(method.score_samples(test)), expected, atol=0.002)
