import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from adbench import compose
from adbench.errors import DivergedError
from adbench.evaluation import intervals
from adbench.evaluation.outcomes import Outcomes
from adbench.evaluation.paired import contributions, differences, holm
from adbench.run import run
from benchmarks.interval_coverage import Study, simulate


@pytest.fixture(scope="module")
def results(tmp_path_factory, tiny):
    root = tmp_path_factory.mktemp("results")
    jobs = [
        *(
            f"model={model} split_seed={split}"
            for model in ("linear", "majority")
            for split in (0, 1)
        ),
        *("model=linear seed=1", "model=linear split_seed=2"),
        *(f"model=linear model.C=1 split_seed={split}" for split in (0, 1)),
        *("model=linear task=binary", "model=linear data.seed=1"),
        *("model=linear protocol=paper", "model=linear protocol.shuffle_labels=true"),
    ]
    for job in jobs:
        run(compose(*tiny, "input_size=16", f"results_dir={root}", *job.split()), say=len)
    with pytest.raises(DivergedError):
        run(
            compose(
                *tiny, "input_size=16", f"results_dir={root}", "optimizer=sgd", "optimizer.lr=1e30"
            ),
            say=len,
        )
    return root


def test_only_runs_on_the_same_folds_rank_together(results, command):
    shutil.copytree(results, "copy")
    assert command("compare", results, "copy", "--out", "board")[0] == 0
    board = pd.read_csv("board/leaderboard.csv")
    assert board.groupby("table").size().tolist() == [3, 1, 1, 1, 1, 1]
    assert board["runs"].sum() == 12
    first = board[board["table"] == 1].set_index("method")
    assert first["runs"].to_dict() == {
        "linear (model.C=0.01)": 3,
        "linear (model.C=1)": 2,
        "majority": 2,
    }
    assert first["balanced_accuracy"].is_monotonic_decreasing
    assert board["state"].tolist()[-1] == "diverged"

    pooled = first.loc["linear (model.C=0.01)"]
    runs = [Path(folder) for folder in pooled["folders"].split("; ")]
    scores = {
        json.loads((each / "metrics.json").read_text())["subject"]["auroc"]["value"]
        for each in runs
    }
    assert pooled["auroc"] == pytest.approx(
        np.mean(list(scores))
    )  # the seed changes nothing in this model
    for name in ("html", "md", "tex"):
        text = Path(f"board/leaderboard.{name}").read_text(encoding="utf-8")
        assert "cannot be told apart from linear" in text
        assert "diverged" in text
    assert len(list(Path("board/leaderboard_figures").glob("table_1_*.svg"))) == 2  # cost, and C


def test_a_damaged_run_is_listed_and_an_empty_folder_refused(results, command):
    shutil.copytree(next(results.glob("majority*")), "runs/one")
    Path("runs/one/predictions.csv").write_text("")
    assert command("compare", "runs")[0] == 0
    assert pd.read_csv("runs/leaderboard.csv")["state"].tolist() == ["unreadable"]
    Path("empty").mkdir()
    assert command("compare", "empty")[0] == 2


def test_a_sweep_writes_its_leaderboard_and_lists_a_refused_job(command, tiny):
    code, out, _ = command("-m", *tiny, "model=linear", "input_size=16", "model.C=0.1,-1,1")
    board = pd.read_csv(Path(out.split("Leaderboard: ")[1].strip()).with_suffix(".csv"))
    assert (code, board["state"].tolist()) == (2, ["finished", "finished", "failed"])


def outcomes_of(labels, chances):
    return Outcomes(pd.DataFrame({"person": range(len(labels))}), labels, chances, chances)


def test_contributions_add_up_to_scikit_learns_metrics():
    rng = np.random.default_rng(0)
    labels, chances = rng.choice(3, 50, p=[0.6, 0.3, 0.1]), rng.dirichlet(np.ones(3), 50).round(1)
    found = contributions(outcomes_of(labels, chances))
    assert found["balanced_accuracy"][0] == pytest.approx(
        balanced_accuracy_score(labels, chances.argmax(1))
    )
    assert found["auroc"][0] == pytest.approx(roc_auc_score(np.eye(3)[labels], chances))


def test_with_equal_classes_the_paired_test_is_mcnemars_widened():
    labels = np.arange(40) % 2
    calls = [
        np.where(np.arange(40) < 3, 1 - labels, labels),
        np.where(np.arange(40) >= 28, 1 - labels, labels),
    ]
    both = [
        contributions(outcomes_of(labels, np.eye(2)[each]))["balanced_accuracy"] for each in calls
    ]
    found = differences(*map(np.array, zip(*both, strict=True)), np.ones(2))
    assert found["p"][0, 1] == pytest.approx(chi2.sf((12 - 3) ** 2 / (12 + 3) / 1.15**2, 1))


def test_holm():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_intervals_cover_and_equal_models_are_rarely_told_apart(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 300)
    rates = simulate(Study((50, 50), 10, 1.0), trials=200, new_people=4000)
    assert rates.filter(like="covers").between(0.92, 0.98).all(), rates
    assert rates.filter(like="rejects").between(0.015, 0.08).all(), rates
