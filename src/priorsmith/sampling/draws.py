"""Weighted draws of named parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.arrays import Array, Integers
from priorsmith.sampling.weights import effective_size

_MEDIAN_AND_90_PERCENT = (0.5, 0.05, 0.95)


class Interval(NamedTuple):
    """A median and a central 90% interval. An angle's may wrap, with low > high."""

    median: float
    low: float
    high: float


def quantile(values: Array, weights: Array, levels: ArrayLike) -> Array:
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    positions = np.searchsorted(cumulative, np.asarray(levels) * cumulative[-1])
    return values[order[np.minimum(positions, len(order) - 1)]]


def interval(values: Array, weights: Array, *, circular: bool = False) -> Interval:
    if not circular:
        return Interval(*quantile(values, weights, _MEDIAN_AND_90_PERCENT).tolist())
    cut = np.angle(weights @ np.exp(1j * values)) - np.pi
    unwrapped = quantile((values - cut) % (2 * np.pi), weights, _MEDIAN_AND_90_PERCENT)
    return Interval(*((unwrapped + cut) % (2 * np.pi)).tolist())


def resample_rows(weights: Array, size: int, rng: np.random.Generator) -> Integers:
    """Systematic resampling, in random order."""
    cumulative = np.cumsum(weights)
    positions = (rng.random() + np.arange(size)) * (cumulative[-1] / size)
    return rng.permutation(np.searchsorted(cumulative, positions))


@dataclass(frozen=True, eq=False)
class Draws:
    """`draws["period"]` is an array, to be used with `draws.weights`, which sum to one."""

    values: Mapping[str, Array]
    weights: Array
    angles: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", self.weights / self.weights.sum())
        for array in (self.weights, *self.values.values()):
            array.flags.writeable = False

    def __getitem__(self, name: str) -> Array:
        return self.values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        return f"<Draws of {', '.join(self)}: {len(self)}, worth {self.ess:.0f}>"

    @property
    def ess(self) -> float:
        """How many independent draws these are worth."""
        return effective_size(self.weights)

    def mean(self, name: str) -> float:
        return float(self.weights @ self[name])

    def quantile(self, name: str, levels: ArrayLike) -> Array:
        return quantile(self[name], self.weights, levels)

    def interval(self, name: str) -> Interval:
        return interval(self[name], self.weights, circular=name in self.angles)

    def take(self, rows: Any) -> "Draws":
        """The draws at these indices or under this mask, renormalised."""
        return Draws({name: self[name][rows] for name in self}, self.weights[rows], self.angles)

    def resample(self, size: int, seed: int | np.random.Generator = 0) -> "Draws":
        """Draws of equal weight."""
        rows = resample_rows(self.weights, size, np.random.default_rng(seed))
        return Draws({name: self[name][rows] for name in self}, np.ones(size), self.angles)
