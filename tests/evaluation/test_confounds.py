"""The AUROC beyond age and sex, and the model as a clinical test."""

import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from adbench.evaluation.auroc import areas_within_folds
from adbench.evaluation.clinical import as_a_test, disease_classes, predictive_values
from adbench.evaluation.confounds import adjusted_auroc
from adbench.evaluation.covariates import known_covariates
from adbench.evaluation.outcomes import Outcomes

BENCHMARK = runpy.run_path(Path(__file__).parents[2] / "benchmarks/adjusted_coverage.py")
RNG = np.random.default_rng


def outcomes(labels, scores, folds=0, person=None):
    found = softmax(scores, axis=1) if scores.ndim == 2 else expit(scores[:, None] * [-1, 1])
    person = range(len(labels)) if person is None else person
    return Outcomes(pd.DataFrame({"fold": folds, "person": person}), labels, found, found)


def adjusted(rows, **facts):
    return adjusted_auroc(rows, pd.DataFrame(facts), ["a", "b", "c"])


@pytest.mark.parametrize(
    ("model", "gap"), [("noisy age", "usual"), ("refitted", "strong"), ("signal", "strong")]
)
def test_the_interval_covers_the_truth(model, gap):
    trials = BENCHMARK["simulate"](model, BENCHMARK["GAPS"][gap], 200, 150)
    found = BENCHMARK["summary"](trials, BENCHMARK["MODELS"][model])
    assert found["answered"] == 1
    assert found["mean"] == pytest.approx(BENCHMARK["MODELS"][model], abs=0.02)
    assert 0.9 <= found["coverage"] < 1


def test_it_is_the_weighted_share_of_like_pairs_of_one_fold():
    labels, folds = np.arange(120) % 2, np.arange(120) % 3
    age, scores = 70 + 4 * labels + RNG(0).normal(0, 6, 120), RNG(1).normal(labels).round()
    terms = np.column_stack([age - 70, (age - 70) ** 2])
    chance = LogisticRegression(alpha=1e-6, tol=1e-8).fit(terms, labels).predict_proba(terms)[:, 1]
    right, weights = zip(
        *(
            ((np.sign(scores[i] - scores[j]) + 1) / 2, (1 - chance[i]) * chance[j])
            for i, j in product(range(1, 120, 2), range(0, 120, 2))
            if folds[i] == folds[j] and abs(age[i] - age[j]) <= 5
        ),
        strict=True,
    )
    found = adjusted(outcomes(labels, scores, folds), age=age)["auroc"]["value"]
    assert found == pytest.approx(np.average(right, weights=weights), abs=1e-3)


def test_with_nothing_to_adjust_for_several_classes_give_the_plain_auroc():
    labels = np.arange(150) % 3
    rows = outcomes(labels, RNG(0).normal(np.eye(3)[labels]), np.arange(150) % 2)
    found = adjusted(rows, sex=["F"] * 150)["auroc"]["value"]
    assert found == pytest.approx(areas_within_folds(rows).macro)


def test_copies_of_people_do_not_narrow_the_interval():
    labels, age, scores = np.arange(100) % 2, RNG(0).normal(70, 8, 100), RNG(1).normal(size=100)
    once = adjusted(outcomes(labels, scores), age=age)["auroc"]
    each = np.repeat(range(100), 4)
    copied = adjusted(outcomes(labels[each], scores[each], person=each), age=age[each])["auroc"]
    assert copied == pytest.approx(once, abs=0.01)


@pytest.mark.parametrize("people", [60, 2000])
def test_classes_that_barely_overlap_get_no_answer(people):
    age = RNG(0).uniform(20, 90, people)
    found = adjusted(outcomes((age > 55).astype(int), age / 50), age=age)
    assert found["auroc"] == {"value": None, "low": None, "high": None}
    assert found["reason"] == "the classes barely overlap in age"


def test_people_of_unknown_age_are_left_out_and_counted():
    labels, age, scores = np.arange(100) % 2, RNG(0).normal(70, 8, 100), RNG(1).normal(size=100)
    age[:7] = np.nan
    found = adjusted(outcomes(labels, scores), age=age)
    assert found["auroc"] == adjusted(outcomes(labels[7:], scores[7:]), age=age[7:])["auroc"]
    assert "leaves out 7 people of unknown age" in found["notes"][0]


def test_covariates_are_read_as_users_write_them():
    table = pd.DataFrame(
        {
            "icv": ["1,1", "1.2", "1.3", "1.4", "1.5", "1.6", "n/a"],
            "mmse": [30, 29, 28, 27, 26, 25, -4],
            "apoe4": [0, 1, 2, 0, 1, 2, 0],
        }
    )
    found = known_covariates(table, [*table, "absent"])
    assert found.dtypes.tolist() == [float, float, object]
    assert found["icv"][0] == 1.1
    assert found.iloc[6].isna().tolist() == [True, True, False]


def test_each_threshold_comes_from_its_folds_validation_people():
    folds, labels = np.arange(4000) % 2, np.arange(4000) // 2 % 2
    validated = outcomes(labels, RNG(0).normal(labels + 3 * folds), folds)
    same, shifted = (
        as_a_test(
            outcomes(labels, RNG(1).normal(labels + 3 * folds + by), folds), validated, ["b"], 0.1
        )
        for by in (0, 1)
    )
    assert same["specificity"]["value"] == pytest.approx(0.9, abs=0.02)
    assert same["sensitivity"]["value"] == pytest.approx(0.389, abs=0.04)  # norm.cdf(1 - 1.28)
    assert shifted["thresholds"] == same["thresholds"]
    assert shifted["specificity"]["value"] < 0.7


def test_predictive_values_follow_the_prevalence():
    found = predictive_values((0.8, 50), (0.9, 50), 0.2)
    assert found["ppv"]["value"] == pytest.approx(160 / 240)  # of 1,000 people
    assert found["npv"]["value"] == pytest.approx(720 / 760)


def test_every_stage_of_the_disease_counts_unless_one_is_named():
    assert disease_classes(["CN", "MCI", "AD"], is_stated=False) == ["MCI", "AD"]
    assert disease_classes(["CN", "MCI", "AD"], is_stated=True) == ["AD"]
