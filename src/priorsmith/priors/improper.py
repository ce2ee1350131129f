"""Priors that need no bounds. Without them they have no normalisation, and give no evidence."""

from dataclasses import dataclass, field

import numpy as np

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior, Role
from priorsmith.priors.standard import LogUniform, Uniform


@dataclass(frozen=True, eq=False, repr=False)
class Flat(Prior):
    """A constant density."""

    low: float = -np.inf
    high: float = np.inf
    role: Role = field(default="uninformative", kw_only=True)

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError(f"A prior needs low < high; not {self.low} to {self.high}.")

    @property
    def proper(self) -> bool:
        return bool(np.isfinite(self.high - self.low))

    def between(self, low: float, high: float) -> Prior:
        """The proper prior of the same shape."""
        return Uniform(low, high, role=self.role, origin=self.origin)

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def describe(self) -> str:
        return f"flat from {self.low:.6g} to {self.high:.6g}"

    def _unnormalised(self, x: Array) -> Array:
        return np.zeros_like(x)

    def _normalised(self) -> Prior:
        if not self.proper:
            raise no_quantiles(self.describe())
        return self.between(self.low, self.high)

    def _logpdf(self, x: Array) -> Array:
        return self._normalised()._logpdf(x) if self.proper else self._unnormalised(x)

    def _cdf(self, x: Array) -> Array:
        return self._normalised()._cdf(x)

    def _ppf(self, u: Array) -> Array:
        return self._normalised()._ppf(u)


@dataclass(frozen=True, eq=False, repr=False)
class LogFlat(Flat):
    """A density ∝ 1 / x."""

    low: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.low < self.high:
            raise InputError(f"A 1/x prior needs 0 ≤ low < high; not {self.low} to {self.high}.")

    @property
    def proper(self) -> bool:
        return self.low > 0 and super().proper

    def between(self, low: float, high: float) -> Prior:
        return LogUniform(low, high, role=self.role, origin=self.origin)

    def describe(self) -> str:
        return f"1/x from {self.low:.6g} to {self.high:.6g}"

    def _unnormalised(self, x: Array) -> Array:
        return -np.log(x)


def no_quantiles(description: str) -> InputError:
    return InputError(
        f"An improper prior ({description}) has no quantiles or draws. Give it bounds."
    )
