import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap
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


def paired(labels, *calls):
    both = [
        contributions(outcomes_of(labels, np.eye(2)[each]))["balanced_accuracy"] for each in calls
    ]
    return {
        key: value[0, 1]
        for key, value in differences(*map(np.array, zip(*both, strict=True)), np.ones(2)).items()
    }


def test_the_paired_error_is_a_stratified_bootstraps_widened():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [60, 30])
    one, other = (np.where(rng.random(90) < rate, labels, 1 - labels) for rate in (0.8, 0.6))
    gains = (one == labels) * 1.0 - (other == labels)
    spread = bootstrap(
        (gains[:60], gains[60:]), lambda a, b, axis: (a.mean(axis) + b.mean(axis)) / 2, rng=rng
    )
    found = paired(labels, one, other)
    assert found["high"] - found["difference"] == pytest.approx(
        1.96 * 1.15 * spread.standard_error, rel=0.03
    )


def test_two_people_of_a_tiny_class_cannot_decide_a_comparison():
    labels = np.repeat([0, 1], [100, 2])
    found = paired(labels, labels, 0 * labels)
    assert (found["difference"], found["p"] > 0.1) == (pytest.approx(0.5), True)


def test_holm():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_intervals_cover_and_equal_models_are_rarely_told_apart(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 300)
    rates = simulate(Study((50, 50), 10, 1.0), trials=200, new_people=4000)
    assert rates.filter(like="covers").between(0.92, 0.98).all(), rates
    assert rates.filter(like="rejects").between(0.015, 0.08).all(), rates
