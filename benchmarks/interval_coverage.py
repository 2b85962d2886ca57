"""How often the 95% intervals hold the truth, and how often the paired test rejects equal models.

Each trial draws people with correlated slices and refits a linear discriminant in adbench's folds. The
truth is how those fitted models do on 20,000 new people. The two equal models see different features
of equal worth, so they differ only by the luck of the people whom they were fitted on.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adbench.data.splits import TEST, subject_folds
from adbench.evaluation.outcomes import Outcomes
from adbench.evaluation.paired import contributions, differences
from adbench.evaluation.summary import score_outcomes

METRICS = ("balanced_accuracy", "auroc")
SLICES, FOLDS = 4, 5


@dataclass(frozen=True)
class Study:
    sizes: tuple[int, ...]  # people in each class
    features: int
    effect: float  # between neighbouring classes, in standard deviations between people

    def draw(self, sizes, rng):
        """Labels, and features as (model, person, slice, feature)."""
        labels = np.repeat(np.arange(len(sizes)), sizes)
        people = rng.standard_normal((2, len(labels), 1, self.features), np.float32)
        people[..., 0] += self.effect * labels[:, None]
        return labels, people + rng.standard_normal(
            (2, len(labels), SLICES, self.features), np.float32
        ) / 2


STUDIES = (
    Study((100, 100), 5, 1.2),
    Study((100, 100), 40, 1.2),
    Study((30, 30), 10, 1.2),
    Study((100, 100), 10, 0.5),
    Study((100, 100), 10, 0),
    Study((100, 70, 30), 10, 1),
)


def fit(features, labels):
    means = np.array([features[labels == label].mean((0, 1)) for label in np.unique(labels)])

    def predict(new):
        odds = np.exp((new.reshape(-1, new.shape[-1]) @ means.T - (means**2).sum(1) / 2) / 2)
        return (odds / odds.sum(1, keepdims=True)).reshape(*new.shape[:2], -1)

    return predict


def levels(labels, chances):
    def outcomes(person, values):
        return Outcomes(pd.DataFrame({"person": person}), labels[person], values, values)

    people = np.arange(len(labels))
    return {
        "subject": outcomes(people, chances.mean(1)),
        "image": outcomes(people.repeat(SLICES), chances.reshape(-1, chances.shape[-1])),
    }


def trial(study, population, rng, seed):
    labels, features = study.draw(study.sizes, rng)
    manifest = pd.DataFrame({"subject": range(len(labels)), "label": labels})
    chances = np.empty((2, len(labels), SLICES, len(study.sizes)))
    unseen = np.empty((len(population[0]), SLICES, len(study.sizes)))
    for fold, roles in enumerate(subject_folds(manifest, FOLDS, 0, seed)):
        tested = roles == TEST
        models = [fit(own[~tested], labels[~tested]) for own in features]
        chances[:, tested] = [
            model(own[tested]) for model, own in zip(models, features, strict=True)
        ]
        unseen[fold::FOLDS] = models[0](population[1][0, fold::FOLDS])
    one, other = (levels(labels, each) for each in chances)
    result = {}
    for level, outcomes in levels(population[0], unseen).items():
        scores = score_outcomes(list("abc")[: len(study.sizes)], one[level], FOLDS)
        truths = contributions(outcomes)
        for name in METRICS:
            result[f"covers {level} {name}"] = (
                scores[name]["low"] <= truths[name][0] <= scores[name]["high"]
            )
    both = [contributions(each["subject"]) for each in (one, other)]
    aurocs = np.array([each["auroc"][0] for each in both])
    for name in METRICS:
        values, terms = map(np.array, zip(*(each[name] for each in both), strict=True))
        result[f"rejects {name}"] = differences(values, terms, aurocs)["p"][0, 1] < 0.05
    return result


def simulate(study, trials, new_people=20_000):
    rng = np.random.default_rng(0)
    population = study.draw([new_people * size // sum(study.sizes) for size in study.sizes], rng)
    return pd.DataFrame(trial(study, population, rng, seed) for seed in range(trials)).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    rates = {
        f"{s.sizes}, {s.features} features, effect {s.effect}": simulate(s, trials) for s in STUDIES
    }
    print((100 * pd.DataFrame(rates).T).round(1).to_string())
