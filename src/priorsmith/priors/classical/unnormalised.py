"""Priors whose density has no finite integral."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorsmith.arrays import Array
from priorsmith.priors.base import Prior
from priorsmith.priors.bounds import Span
from priorsmith.priors.improper import no_quantiles
from priorsmith.priors.joint import JointPrior

#: From points of shape (n, d) to n values.
LogDensity = Callable[[Array], Array]


@dataclass(frozen=True, eq=False, repr=False)
class Unnormalised(Prior):
    log_density: LogDensity
    low: float
    high: float
    shape: str

    @property
    def proper(self) -> bool:
        return False

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def describe(self) -> str:
        return f"{self.shape}, improper, from {self.low:.6g} to {self.high:.6g}"

    def _logpdf(self, x: Array) -> Array:
        return _within(self.log_density, np.reshape(x, (-1, 1)), (self.support(),)).reshape(x.shape)

    def _cdf(self, x: Array) -> Array:
        raise no_quantiles(self.describe())

    def _ppf(self, u: Array) -> Array:
        raise no_quantiles(self.describe())


@dataclass(frozen=True, eq=False, repr=False)
class JointUnnormalised(JointPrior):
    log_density: LogDensity
    bounds: tuple[Span, ...]
    shape: str

    @property
    def proper(self) -> bool:
        return False

    def describe(self) -> str:
        return f"{self.shape}, improper"

    def _logpdf(self, x: Array) -> Array:
        return _within(self.log_density, x, self.bounds)

    def _transform(self, u: Array) -> Array:
        raise no_quantiles(self.describe())

    def _marginal(self, axis: int) -> Prior:
        raise no_quantiles(self.describe())


def _within(log_density: LogDensity, x: Array, bounds: tuple[Span, ...]) -> Array:
    low, high = np.transpose(bounds)
    inside = ((x >= low) & (x <= high) & np.isfinite(x)).all(axis=1)
    values = np.where(np.isnan(x).any(axis=1), np.nan, -np.inf)
    if inside.any():
        with np.errstate(all="ignore"):
            values[inside] = log_density(x[inside])
    return values
