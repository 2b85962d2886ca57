"""Population searches that minimise a function of (members, dimensions) tensors, all at once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from adbench.errors import require_whole

Objective = Callable[[Tensor], Tensor]


class Population:
    """Positions within bounds, their values, and the random stream that moves them."""

    def __init__(
        self, objective: Objective, size: int, dimensions: int, low: float, high: float, seed: int
    ) -> None:
        self.objective, self.low, self.high = objective, low, high
        self.generator = torch.Generator().manual_seed(seed)
        self.positions = self.uniform(size, dimensions, low=low, high=high)
        self.values = objective(self.positions)
        self.evaluations = size

    @property
    def best(self) -> Tensor:
        return self.positions[self.values.argmin()]

    def uniform(self, *shape: int, low: float = 0, high: float = 1) -> Tensor:
        return torch.empty(shape).uniform_(low, high, generator=self.generator)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator)

    def integers(self, low: int, high: int, count: int) -> Tensor:
        return torch.randint(low, high, (count,), generator=self.generator)

    def offer(self, candidates: Tensor) -> Tensor:
        """Each member takes its candidate if that is better. Returns the candidates, clipped."""
        candidates, values = self._evaluate(candidates)
        better = values < self.values
        self.positions[better], self.values[better] = candidates[better], values[better]
        return candidates

    def challenge_best(self, candidates: Tensor) -> None:
        candidates, values = self._evaluate(candidates)
        leader = self.values.argmin()
        if values.min() < self.values[leader]:
            self.positions[leader], self.values[leader] = candidates[values.argmin()], values.min()

    def _evaluate(self, candidates: Tensor) -> tuple[Tensor, Tensor]:
        candidates = candidates.clamp(self.low, self.high)
        self.evaluations += len(candidates)
        return candidates, self.objective(candidates)


@dataclass(frozen=True)
class Swarm(ABC):
    population: int
    iterations: int
    low: float
    high: float

    def __post_init__(self) -> None:
        require_whole("selector.swarm.population", self.population, 2)
        require_whole("selector.swarm.iterations", self.iterations, 1)
        if not self.low < self.high:
            raise ValueError("low must be below high")

    def search(self, objective: Objective, dimensions: int, seed: int) -> Iterator[Population]:
        """Yields the one population after each iteration."""
        members = Population(objective, self.population, dimensions, self.low, self.high, seed)
        yield from (members for _ in self._iterate(members))

    @abstractmethod
    def _iterate(self, members: Population) -> Iterator[None]: ...


@dataclass(frozen=True)
class RandomSearch(Swarm):
    """The control: fresh uniform draws."""

    def _iterate(self, members: Population) -> Iterator[None]:
        for _ in range(self.iterations):
            members.offer(members.uniform(*members.positions.shape, low=self.low, high=self.high))
            yield


def capture_rate(spent: float) -> float:
    return (1 - 1.5 * spent) ** (1.5 * spent)


def net_spread(spent: float) -> float:
    return math.sqrt(2 * (1 - spent) / ((1 - spent) ** 2 + 1))


@dataclass(frozen=True)
class CatchFish(Swarm):
    """CFOA (Jia et al., 2024). Its budget is population × (iterations + 1) evaluations."""

    def _iterate(self, members: Population) -> Iterator[None]:
        for iteration in range(self.iterations):
            spent = (iteration + 1) / (self.iterations + 1)
            if spent >= 0.5:
                members.offer(self._close_the_net(members, spent))
            elif members.uniform() < capture_rate(spent):
                members.offer(self._alone(members, spent))
            else:
                members.offer(self._in_groups(members, spent))
            yield

    def _alone(self, members: Population, spent: float) -> Tensor:
        positions, values, count = members.positions, members.values, self.population
        partner = (torch.arange(count) + members.integers(1, count, count)) % count
        experience = ((values - values[partner]) / (values.max() - values.min())).nan_to_num(0)[
            :, None
        ]
        towards = positions[partner] - positions
        direction = members.uniform(*positions.shape, low=-1)
        direction /= direction.norm(dim=1, keepdim=True)
        reach = (
            members.uniform(count, 1)
            * experience.abs().sqrt()
            * (1 - spent)
            * towards.norm(dim=1, keepdim=True)
        )
        return positions + experience * towards + reach * direction

    def _in_groups(self, members: Population, spent: float) -> Tensor:
        positions, count = members.positions, self.population
        sizes = members.integers(3, 5, count)
        group = torch.arange(count).repeat_interleave(sizes)[
            torch.randperm(count, generator=members.generator)
        ]
        together = (group[:, None] == group).float()
        present = together.sum(1, keepdim=True)
        centre = together @ positions / present
        offset = (1 - 2 * spent) ** 2 * members.uniform(*positions.shape, low=-1)
        grouped = positions + members.uniform(count, 1) * (centre - positions) + offset
        return torch.where(present >= 3, grouped, self._alone(members, spent))

    def _close_the_net(self, members: Population, spent: float) -> Tensor:
        ring = members.integers(1, 4, self.population)[:, None] / 3
        radius = net_spread(spent) * ring * (members.positions.mean(0) - members.best).abs()
        return members.best + members.normal(*members.positions.shape) * radius


def quasi_reflections(members: Population) -> Tensor:
    """Two points between the best and the middle: on their line, and anywhere in their box."""
    middle, dimensions = (members.low + members.high) / 2, len(members.best)
    shares = torch.stack([members.uniform(1).expand(dimensions), members.uniform(dimensions)])
    return middle + shares * (members.best - middle)


@dataclass(frozen=True)
class GorillaTroops(Swarm):
    """GTO (Abdollahzadeh et al., 2021), which quasi-reflection turns into MGTO.

    ``migration``, ``beta`` and ``follow_above`` are the published p, β and W.
    """

    quasi_reflection: bool = True
    migration: float = 0.03
    beta: float = 3
    follow_above: float = 0.8

    def _iterate(self, members: Population) -> Iterator[None]:
        latest = members.positions.clone()
        for iteration in range(1, self.iterations + 1):
            if self.quasi_reflection:
                members.challenge_best(quasi_reflections(members))
            energy = (math.cos(2 * members.uniform()) + 1) * (1 - iteration / self.iterations)
            lead = energy * float(members.uniform(low=-1))
            latest = members.offer(self._explore(members, latest, energy, lead))
            latest = members.offer(self._exploit(members, latest, energy, lead))
            yield

    def _explore(self, members: Population, latest: Tensor, energy: float, lead: float) -> Tensor:
        here, count = members.positions, self.population
        one, other = (members.integers(0, count, count) for _ in range(2))
        share = members.uniform(count, 1)
        to_another = (share - energy) * here[one] + lead * energy * members.uniform(
            *here.shape, low=-1
        ) * here
        to_known = here - lead * (lead * (here - latest[one]) + share * (here - latest[other]))
        candidates = torch.where(members.uniform(count, 1) >= 0.5, to_another, to_known)
        migrants = members.uniform(count) < self.migration
        candidates[migrants] = members.uniform(
            int(migrants.sum()), here.shape[1], low=self.low, high=self.high
        )
        return candidates

    def _exploit(self, members: Population, latest: Tensor, energy: float, lead: float) -> Tensor:
        here, silverback, count = members.positions, members.best, self.population
        if energy >= self.follow_above:
            return here + lead * latest.mean(0).abs() * (here - silverback)
        violence = torch.where(
            members.uniform(count, 1) >= 0.5, members.normal(*here.shape), members.normal(count, 1)
        )
        return silverback - members.uniform(count, 1, low=-1) * self.beta * violence * (
            silverback - here
        )
