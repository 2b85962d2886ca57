import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import adbench
from adbench.config.composition import compose_settings
from adbench.errors import DivergedError, InputError
from adbench.runner import side_by_side
from adbench.runner.plan import make_plan

NETWORK = ("model=cnn3", "input_size=16", "batch_size=8", "trainer.max_epochs=2")


@pytest.fixture
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def test_predictions_do_not_depend_on_how_many_folds_ran_at_once(run_tiny, tmp_path, one_thread):
    alone = run_tiny(*NETWORK, f"run_dir={tmp_path / 'alone'}")
    together = run_tiny(*NETWORK, "speed.folds_at_once=2")
    assert together.predictions().equals(alone.predictions())
    assert together.provenance()["identity"] == alone.provenance()["identity"]
    assert [together.fit(fold)["threads"] for fold in range(3)] == [1, 1, 1]


def test_a_fold_that_diverges_in_another_process_ends_the_run(run_tiny):
    with pytest.raises(DivergedError, match=r"in fold \d, "):
        run_tiny(*NETWORK, "optimizer=sgd", "optimizer.lr=1e30", "speed.folds_at_once=2")


@pytest.mark.parametrize(
    ("settings", "gigabytes", "expected"),
    [
        ("trainer.max_epochs=100000", 64, 3),
        ("trainer.max_epochs=100000", 4, 2),
        ("trainer.max_epochs=100000", 1, 1),
        ("trainer.max_epochs=100000 head=nnn", 64, 3),
        ("trainer.max_epochs=100000 fold=1", 64, 1),
        ("trainer.max_epochs=100000 model=linear", 64, 1),
        ("trainer.max_epochs=2", 64, 1),
    ],
)
def test_long_runs_of_networks_share_the_cores_as_memory_allows(
    tiny, monkeypatch, settings, gigabytes, expected
):
    monkeypatch.setattr(side_by_side, "_cores", lambda: 32)
    monkeypatch.setattr(side_by_side, "free_memory", lambda: gigabytes * 1e9)
    plan = make_plan(compose_settings(*tiny, *NETWORK, *settings.split()))
    assert side_by_side.folds_at_once(plan) == expected


def test_a_notebooks_network_stays_in_its_process(tiny, tmp_path):
    network = nn.Sequential(nn.Flatten(), nn.Linear(3 * 16 * 16, 3))
    with pytest.raises(InputError, match="notebook"):
        adbench.train(
            *tiny, "input_size=16", "speed.folds_at_once=2", f"run_dir={tmp_path}", model=network
        )


@given(st.integers(1, 12), st.integers(1, 12), st.integers(12, 64))
def test_each_round_of_folds_fills_the_cores_and_no_more(folds, at_once, cores):
    threads = [side_by_side.threads_of(each, folds, at_once, cores) for each in range(folds)]
    for start in range(0, folds, at_once):
        together = threads[start : start + at_once]
        assert cores - len(together) < sum(together) <= cores
