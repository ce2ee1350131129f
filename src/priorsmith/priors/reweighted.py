"""A base prior times a factor that is constant within each cell: exact on needle-sharp modes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorsmith.arrays import Array
from priorsmith.priors.base import Prior
from priorsmith.priors.cells import cells
from priorsmith.sampling.weights import log_sum


@dataclass(frozen=True, eq=False, repr=False)
class Reweighted(Prior):
    """`cuts` increase and divide the base's support into cells, one more than there are cuts."""

    base: Prior
    cuts: Array
    log_factors: Array

    @cached_property
    def base_levels(self) -> Array:
        """The base's cdf at the cells' edges."""
        return np.concatenate([[0], self.base.cdf(self.cuts), [1]])

    @cached_property
    def _log_masses(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(np.diff(self.base_levels), 0)) + self.log_factors

    @cached_property
    def log_mean_factor(self) -> float:
        """The factor's mean under the base: an evidence, if the factor is a likelihood."""
        return float(log_sum(self._log_masses))

    @cached_property
    def masses(self) -> Array:
        return np.exp(self._log_masses - self.log_mean_factor)

    @cached_property
    def _levels(self) -> Array:
        cumulative = np.concatenate([[0], np.cumsum(self.masses)])
        return cumulative / cumulative[-1]

    def support(self) -> tuple[float, float]:
        return self.base.support()

    def describe(self) -> str:
        return f"{self.base.describe()}, reweighted in {len(self.log_factors)} cells"

    def log_ratio(self, x: Array) -> Array:
        """The log of this density over the base's."""
        return self.log_factors[cells(self.cuts, x)] - self.log_mean_factor

    def _logpdf(self, x: Array) -> Array:
        return self.base.logpdf(x) + self.log_ratio(x)

    def _cdf(self, x: Array) -> Array:
        return _interpolate(self.base.cdf(x), self.base_levels, self._levels)

    def _ppf(self, u: Array) -> Array:
        return self.base.ppf(_interpolate(u, self._levels, self.base_levels))


def mixed(parts: list[tuple[float, Reweighted]]) -> Reweighted:
    """The mixture of (share, density) pairs that have one base."""
    cuts = np.unique(np.concatenate([part.cuts for _, part in parts]))
    left_edges = np.concatenate([[-np.inf], cuts])
    ratios = [np.log(share) + part.log_ratio(left_edges) for share, part in parts]
    return Reweighted(parts[0][1].base, cuts, log_sum(np.array(ratios)))


def _interpolate(x: Array, known: Array, values: Array) -> Array:
    cell = cells(known[1:-1], x)
    left = known[cell]
    fraction = (x - left) / np.maximum(known[cell + 1] - left, 1e-300)
    return np.where(x == 1, 1, values[cell] + fraction * (values[cell + 1] - values[cell]))
