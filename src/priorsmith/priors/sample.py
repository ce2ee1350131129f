"""Weighted draws of one parameter: checked, and searched for bounds and for modes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from priorsmith.arrays import Array, Integers
from priorsmith.errors import InputError
from priorsmith.priors.bounds import Bounds, Span, completed
from priorsmith.sampling.checks import checked_numbers, checked_weights
from priorsmith.sampling.draws import quantile
from priorsmith.sampling.weights import effective_size

_FEWEST_DRAWS = 4
_FEWEST_TO_SHOW_AN_EDGE = 500
# The gain in log likelihood that earns a mode its own width.
_SPLIT_GAIN = 10


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct values in rising order. Copies count once, with their weights added."""

    values: Array
    weights: Array

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike | None) -> "Sample":
        numbers = checked_numbers(values, "draws")
        if numbers.ndim != 1:
            raise InputError(f"Draws of one parameter have one axis; not shape {numbers.shape}.")
        distinct, position = np.unique(numbers, return_inverse=True)
        merged = np.bincount(position, checked_weights(weights, len(numbers)))
        kept = merged > 1e-14 * merged.max()
        sample = cls(distinct[kept], merged[kept])
        if sample.ess < _FEWEST_DRAWS - 1e-9:
            raise InputError(
                f"The draws are worth {sample.ess:.1f} distinct values, too few to show a shape. "
                "Give more draws, or fix the parameter at a number."
            )
        return sample

    @cached_property
    def mass(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def ess(self) -> float:
        return effective_size(self.weights)

    @cached_property
    def mean(self) -> float:
        return float(self.weights @ self.values / self.mass)

    @cached_property
    def sd(self) -> float:
        return float(np.sqrt(self.weights @ (self.values - self.mean) ** 2 / self.mass))

    def quantile(self, levels: ArrayLike) -> Array:
        return quantile(self.values, self.weights, levels)

    def take(self, rows: Any) -> "Sample":
        return Sample(self.values[rows], self.weights[rows])

    def support(self, bounds: Bounds) -> Span:
        """`bounds`, with each None replaced by the bound that the draws show, if any."""
        mirror = Sample(-self.values[::-1], self.weights[::-1])
        low, high = completed(bounds, (self._plain_floor(), 0.0 - mirror._plain_floor()))
        if not (low <= self.values[0] and self.values[-1] <= high):
            raise InputError(
                f"The draws run from {self.values[0]:.6g} to {self.values[-1]:.6g}, outside the "
                f"bounds {low:.6g} to {high:.6g}. Widen the bounds, or drop those draws."
            )
        return low, high

    def _plain_floor(self) -> float:
        """A round number just below a sheer edge; else zero, if positive draws come near it."""
        least = float(self.values[0])
        near_zero = 0 <= least < self.mean - least
        steps = np.diff(self.quantile(np.arange(6) * 0.02))
        if self.ess < _FEWEST_TO_SHOW_AN_EDGE or not 0 < steps[0] < 2 * steps[1:].min():
            return 0.0 if near_zero else -np.inf
        # A true edge is further than ten mean spacings away once in e^10 times.
        slack = 10 * steps[0] / (0.02 * self.ess)
        digits = int(np.floor(np.log10(slack)))
        rounded = (np.floor(least / 10.0**k) * 10.0**k for k in range(digits + 16, digits - 1, -1))
        return float(next((edge for edge in rounded if 0 <= least - edge <= slack), least))

    def modes(self) -> list["Sample"]:
        """Parts that each have one width, even a needle that stands on a broad mode."""
        found, waiting = [], [self]
        while waiting:
            part = waiting.pop()
            if (run := part._distinct_run()) is None:
                found.append(part)
            else:
                rest = np.r_[: run.start, run.stop : len(part.values)]
                waiting += [part.take(run), part.take(rest)]
        return found

    def _distinct_run(self) -> slice | None:
        """The run of values for which two normals, it and the rest, most outdo a single one."""
        z, weights = (self.values - self.mean) / self.sd, self.weights / self.mass
        terms = np.array([weights, weights * z, weights * z**2, weights**2])
        sums = np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0)))
        even = np.searchsorted(sums[0], np.arange(100) / 100)
        edges = np.unique(np.r_[even, np.argsort(np.diff(z))[-50:] + 1, len(z)])
        start, stop, gain = _best_run(sums, edges)
        if gain * self.ess <= _SPLIT_GAIN:
            return None
        # A needle's ends lie between the coarse edges.
        near = np.searchsorted(sums[0], sums[0, [start, stop], None] + np.linspace(-0.01, 0.01, 61))
        return slice(
            *_best_run(sums, np.unique(np.r_[start, stop, near.ravel()].clip(0, len(z))))[:2]
        )


def _best_run(sums: Array, edges: Integers) -> tuple[int, int, float]:
    """The best pair of edges and its gain, from running sums of w, wz, wz² and w²."""
    starts, stops = edges[np.array(np.triu_indices(len(edges), 1))]
    inside = sums[:, stops] - sums[:, starts]
    gain = np.zeros(len(starts))
    for mass, first, second, squares in (inside, sums[:, -1:] - inside):
        enough = (mass > 1e-6) & (mass**2 >= _FEWEST_DRAWS * np.maximum(squares, 1e-15))
        share = np.maximum(mass, 1e-6)
        variance = np.maximum(second / share - (first / share) ** 2, 1e-9)
        # A few draws fall close together by chance, so three of them earn nothing by it.
        earning = share - 3 * squares / share * (variance < 1)
        gain -= np.where(enough, earning * np.log(variance) / 2 + entr(share), np.inf)
    best = np.argmax(gain)
    return starts[best], stops[best], gain[best]
