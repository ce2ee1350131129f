"""What every prior on one parameter can do. The method names are SciPy's."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.arrays import Array

Role = Literal["uninformative", "non-committal", "weakly informative", "informative", "data-driven"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prior(ABC):
    """A distribution, with the `role` that it plays and its `origin`.

    Subclasses are frozen dataclasses, whose fields are what `save` writes. They define the
    underscored methods, on float arrays and without range checks.
    """

    role: Role = "informative"
    origin: str = "given"

    @abstractmethod
    def support(self) -> tuple[float, float]: ...

    @abstractmethod
    def describe(self) -> str:
        """The shape in a few words."""

    @abstractmethod
    def _logpdf(self, x: Array) -> Array: ...

    @abstractmethod
    def _cdf(self, x: Array) -> Array: ...

    @abstractmethod
    def _ppf(self, u: Array) -> Array: ...

    def _sf(self, x: Array) -> Array:
        return 1 - self._cdf(x)

    def _isf(self, u: Array) -> Array:
        return self._ppf(1 - u)

    @property
    def proper(self) -> bool:
        """Whether the density has a finite integral. If not, only `pdf` and `logpdf` work."""
        return True

    @property
    def guide(self) -> "Prior":
        """The density that a sampler should draw from. It is positive wherever this one is."""
        return self

    def logpdf(self, x: ArrayLike) -> Any:
        values = np.asarray(x, dtype=float)
        low, high = self.support()
        with np.errstate(divide="ignore"):
            inside = self._logpdf(self._within_support(values))
        return np.where((values < low) | (values > high), -np.inf, inside)[()]

    def pdf(self, x: ArrayLike) -> Any:
        return np.exp(self.logpdf(x))

    def cdf(self, x: ArrayLike) -> Any:
        return np.clip(self._cdf(np.clip(np.asarray(x, dtype=float), *self.support())), 0, 1)[()]

    def sf(self, x: ArrayLike) -> Any:
        return np.clip(self._sf(np.clip(np.asarray(x, dtype=float), *self.support())), 0, 1)[()]

    def ppf(self, u: ArrayLike) -> Any:
        return self._within_support(self._ppf(_probabilities(u)))[()]

    def isf(self, u: ArrayLike) -> Any:
        return self._within_support(self._isf(_probabilities(u)))[()]

    def _within_support(self, values: Array) -> Array:
        """As numpy.clip, whose overhead a sampler's many small calls would feel."""
        low, high = self.support()
        return np.minimum(np.maximum(values, low), high)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Any:
        return self.ppf(np.random.default_rng(random_state).random(size))

    def median(self) -> float:
        return float(self.ppf(0.5))

    def interval(self, confidence: float = 0.9) -> tuple[float, float]:
        tail = (1 - confidence) / 2
        return float(self.ppf(tail)), float(self.isf(tail))

    def save(self, path: str | PathLike[str]) -> None:
        """Write JSON that `priorsmith.load` reads."""
        from priorsmith.priors.storage import save

        save(self, path)

    def _repr_html_(self) -> str:
        from priorsmith.report.notebook import show_prior

        return show_prior(self)

    def __repr__(self) -> str:
        return f"<Prior: {self.describe()} ({self.role}, {self.origin})>"


def _probabilities(u: ArrayLike) -> Array:
    levels = np.asarray(u, dtype=float)
    return np.where((levels >= 0) & (levels <= 1), levels, np.nan)
