import math

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from adbench.config.composition import compose_settings
from adbench.stages import swarms
from adbench.stages.selection import RidgeFitness, Selector

BOUNDED = (30, 200, -5, 5)
SWARMS = [
    swarms.CatchFish(*BOUNDED),
    swarms.GorillaTroops(*BOUNDED),
    swarms.GorillaTroops(*BOUNDED, False),
]


def history(swarm, objective, dimensions, seed):
    return [float(members.values.min()) for members in swarm.search(objective, dimensions, seed)]


@pytest.mark.parametrize("swarm", SWARMS, ids=["cfo", "mgto", "gto"])
def test_a_shifted_sphere_is_solved_within_bounds_repeatably_and_without_setbacks(swarm):
    def sphere(positions):
        assert positions.abs().max() <= 5
        return (positions - 1.5).square().sum(1)

    for seed in range(5):
        values = history(swarm, sphere, 10, seed)
        assert values[-1] < 0.05
        assert values == sorted(values, reverse=True)
    assert values == history(swarm, sphere, 10, seed)


def test_catch_fish_schedules_and_budget():
    assert swarms.capture_rate(0.25) == pytest.approx(0.8384, abs=1e-4)
    assert swarms.net_spread(0.5) == pytest.approx(0.8944, abs=1e-4)
    swarm = compose_settings("selector=cfo").selector.build().swarm
    *_, members = swarm.search(lambda positions: torch.ones(len(positions)), 4, 0)
    assert members.evaluations == 3000
    assert members.positions.isfinite().all()


def test_quasi_reflection_can_only_add_features():
    members = swarms.Population(lambda positions: positions[:, 0], 2, 100_000, 0.2, 0.8, 0)
    best, reflected = members.best, swarms.quasi_reflections(members)
    assert ((reflected > 0.5) == (best > 0.5)).float().mean() > 0.9999  # to rounding
    assert (reflected[:, best > 0.4] > 0.4).all()
    assert (reflected[1, best <= 0.4] > 0.4).float().mean() == pytest.approx(
        math.log(3) / 2, abs=0.01
    )


def planted(rows, seed, width=60):
    """Only the first six features tell the classes apart."""
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(rows) % 3
    features = torch.randn(rows, width, generator=generator)
    features[:, :6] += 1.5 * torch.eye(3)[labels].repeat(1, 2)
    return features, labels


@given(st.integers(0, 99), st.integers(1, 30))
def test_fitness_equals_a_loop_over_scikit_learn(seed, width):
    features, labels = planted(45, seed, width + 6)
    inner_fold, targets = torch.arange(45) // 15, np.eye(3)[labels]
    masks = torch.rand(4, width + 6, generator=torch.Generator().manual_seed(seed)) < 0.6
    masks[0], masks[1] = True, False
    unit = features.square().sum(1).mean().item()

    def error(mask, penalty):
        wrong = spread = 0
        for held in (inner_fold.numpy() == each for each in range(3)):
            known, new = features.double().numpy()[~held], features.double().numpy()[held]
            head = Ridge(penalty * unit).fit(known, targets[~held])
            silenced = np.where(mask, new, known.mean(0))
            wrong += np.square(head.predict(silenced) - targets[held]).sum()
            spread += np.square(targets[~held].mean(0) - targets[held]).sum()
        return wrong / spread

    penalty = min((0.03, 0.3, 3, 30, 300), key=lambda each: error(masks[0], each))
    expected = [0.99 * error(mask, penalty) + 0.01 * mask.float().mean().item() for mask in masks]
    assert expected[1] == pytest.approx(0.99)
    fitness = RidgeFitness.of(features, labels, inner_fold)
    assert fitness(masks).tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["cfo", "mgto", "gto"])
def test_a_selector_beats_random_search_with_as_many_evaluations(name):
    selector = compose_settings(
        f"selector={name}", "selector.swarm.population=30", "selector.swarm.iterations=50"
    ).selector.build()
    swarm = selector.swarm
    *_, members = swarm.search(lambda positions: positions[:, 0], 1, 0)
    control = Selector(
        swarms.RandomSearch(30, -(-members.evaluations // 30) - 1, swarm.low, swarm.high),
        selector.threshold,
    )
    results = []
    for seed in range(5):
        fitness = RidgeFitness.of(*planted(240, seed), torch.arange(240) % 5)
        masks = torch.stack([each.select(fitness, seed) for each in (selector, control)])
        results.append([*fitness(masks), masks[0, :6].float().mean() - masks[0, 6:].float().mean()])
    ours, random, preference = np.mean(results, axis=0)
    assert ours < random - 0.005
    assert preference > 0.3


def test_mgto_among_many_weak_features_costs_a_head_little():
    """A fitness that small masks can win by luck keeps a few features, and loses the rest's evidence."""
    generator, labels = torch.Generator().manual_seed(0), torch.arange(2300) % 2
    features = torch.randn(2300, 600, generator=generator) + 0.1 * labels[:, None]
    selector = compose_settings("selector=mgto", "selector.swarm.population=30").selector.build()
    mask = selector.select(
        selector.fitness(features[:300], labels[:300], pd.Series(range(300)), 0), 0
    )

    def accuracy(kept):
        head = Ridge(3000).fit(features[:300, kept], labels[:300])
        return np.mean((head.predict(features[300:, kept]) > 0.5) == labels[300:].numpy())

    assert accuracy(mask) > accuracy(slice(None)) - 0.06


def test_the_fitness_holds_people_out_whole_and_caps_images():
    """Only who someone is tells their class, so nothing can be learnt about another person."""
    person = torch.arange(2000) // 40
    features, labels = torch.eye(50)[person], person % 2
    selector, everything = compose_settings("selector=cfo").selector.build(), torch.ones(1, 50) > 0
    by_person = selector.fitness(features, labels, pd.Series(person), 0)
    assert by_person(everything) > 0.95
    assert selector.fitness(features, labels, pd.Series(range(2000)), 0)(everything) < 0.05
    assert len(by_person.targets) == selector.most_images
