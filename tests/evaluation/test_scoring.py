import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from adbench.evaluation.outcomes import Outcomes
from adbench.evaluation.scoring import score

NAMES = list("abcd")


def scored(labels, probabilities, person=None, fold=0):
    person = np.arange(len(labels)) if person is None else person
    table = pd.DataFrame({"person": person, "fold": fold})
    return score(
        NAMES[: probabilities.shape[1]], Outcomes(table, labels, probabilities, probabilities)
    )


def estimates(result):
    groups = [result, *result["per_class"].values()]
    return [
        entry
        for group in groups
        for entry in group.values()
        if isinstance(entry, dict) and "low" in entry
    ]


@settings(max_examples=15)
@given(st.integers(2, 4), st.integers(0, 999))
def test_metrics_equal_scikit_learns(classes, seed):
    rng = np.random.default_rng(seed)
    labels = np.r_[:classes, rng.integers(classes, size=40)]
    votes = rng.integers(1, 5, (len(labels), classes)) + np.eye(classes)[labels]  # with ties
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    predicted, result = probabilities.argmax(axis=1), scored(labels, probabilities)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        labels, predicted, average=None, zero_division=np.nan
    )
    tables = reference.multilabel_confusion_matrix(labels, predicted)
    specificity = tables[:, 0, 0] / tables[:, 0].sum(axis=1)
    by_class = {
        "precision": precision,
        "sensitivity": recall,
        "f1": f1,
        "specificity": specificity,
        "fnr": 1 - recall,
        "fall_out": 1 - specificity,
    }
    expected = {
        "accuracy": reference.accuracy_score(labels, predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(labels, predicted),
        "mcc": reference.matthews_corrcoef(labels, predicted),
        "kappa": reference.cohen_kappa_score(labels, predicted),
        "auroc": reference.roc_auc_score(np.eye(classes)[labels], probabilities),
    } | {f"macro_{name}": np.nanmean(values) for name, values in by_class.items()}
    assert {name: result[name]["value"] for name in expected} == pytest.approx(expected)
    for name, values in by_class.items():
        ours = np.array([entry[name]["value"] for entry in result["per_class"].values()], float)
        np.testing.assert_allclose(ours, values, atol=1e-9)
    assert all(
        e["low"] <= e["value"] <= e["high"] for e in estimates(result) if e["value"] is not None
    )


def test_calibration_error_by_hand():
    probabilities = np.array([[0.95, 0.05]] * 4 + [[0.35, 0.65]] * 4)
    result = scored(np.array([0, 0, 0, 1, 1, 1, 1, 1]), probabilities)
    assert result["calibration_error"]["value"] == pytest.approx((0.95 - 0.75) / 2 + (1 - 0.65) / 2)


def test_more_slices_of_the_same_people_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    probabilities = np.eye(2)[np.where(rng.random(200) < 0.7, labels, 1 - labels)]
    person = np.arange(200).repeat(8)
    once, repeated = (
        scored(labels, probabilities)["accuracy"],
        scored(labels[person], probabilities[person], person)["accuracy"],
    )
    assert repeated == pytest.approx(once)
    exact = binomtest(round(once["value"] * 200), 200).proportion_ci()
    assert (once["low"], once["high"]) == pytest.approx(exact, abs=0.012)


def test_a_class_of_two_people_gets_an_exact_interval_and_a_note():
    labels = np.array([0] * 30 + [1] * 30 + [2] * 2)
    predicted = np.array([0] * 20 + [1] * 30 + [0] * 12)
    result = scored(labels, np.eye(3)[predicted])
    sensitivity = result["per_class"]["c"]["sensitivity"]
    assert (sensitivity["low"], sensitivity["high"]) == pytest.approx(
        binomtest(0, 2).proportion_ci()
    )
    assert (
        result["balanced_accuracy"]["high"] > result["balanced_accuracy"]["value"] + 0.84 / 3 - 0.02
    )
    assert any("Class c has too few" in note for note in result["notes"])


@pytest.mark.parametrize(
    "second", [np.arange(40) % 2, np.linspace(0.1, 0.4, 40)], ids=["perfect", "one class for all"]
)
def test_a_model_that_reads_its_input_has_no_interval_of_zero_width(second):
    result = scored(np.arange(40) % 2, np.column_stack([1 - second, second]))
    assert all(e["low"] < e["high"] for e in estimates(result) if e["value"] is not None)


def test_a_model_that_ignores_its_input_scores_exactly_as_guessing_does():
    labels = np.repeat(range(4), [100, 70, 28, 2])
    result = scored(labels, np.eye(4)[0 * labels], fold=np.arange(200) % 5)
    assert set(result["balanced_accuracy"].values()) == {0.25}
    assert set(result["auroc"].values()) == {0.5}


def test_undefined_is_null_and_an_absent_class_is_left_out():
    with warnings.catch_warnings(action="error"):
        constant = scored(np.arange(40) % 2, np.eye(2)[np.zeros(40, int)])
        absent = scored(np.arange(30) % 3, np.eye(4)[np.arange(30) % 3])
    assert (
        constant["mcc"]
        == constant["per_class"]["b"]["precision"]
        == dict.fromkeys(("value", "low", "high"))
    )
    assert absent["auroc"]["value"] == absent["balanced_accuracy"]["value"] == 1
    assert any("Class d is absent" in note for note in absent["notes"])
