"""What every prior on several parameters can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.arrays import Array, Integers
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior, Role
from priorsmith.priors.reuse import DataDriven, Reuse


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JointPrior(ABC):
    """A distribution of points whose last axis follows `names`.

    Subclasses are frozen dataclasses, whose fields are what `save` writes. They define the
    underscored methods, on float arrays of shape (n, d).
    """

    names: tuple[str, ...]
    role: Role = "informative"
    origin: str = "given"

    @abstractmethod
    def describe(self) -> str:
        """The shape in a few words."""

    @abstractmethod
    def _logpdf(self, x: Array) -> Array: ...

    @abstractmethod
    def _transform(self, u: Array) -> Array: ...

    @abstractmethod
    def _marginal(self, axis: int) -> Prior: ...

    @property
    def proper(self) -> bool:
        """Whether the density has a finite integral. If not, only `pdf` and `logpdf` work."""
        return True

    def logpdf(self, x: ArrayLike) -> Any:
        return self._logpdf(self._rows(x)).reshape(np.shape(x)[:-1])[()]

    def pdf(self, x: ArrayLike) -> Any:
        return np.exp(self.logpdf(x))

    def transform(self, u: ArrayLike) -> Array:
        """Map uniform points of the unit cube to draws of this prior."""
        levels = self._rows(u)
        if not ((levels >= 0) & (levels <= 1)).all():
            raise InputError("transform takes points of the unit cube: numbers from 0 to 1.")
        return self._transform(levels).reshape(np.shape(u))

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        shape = () if size is None else np.atleast_1d(size)
        return self.transform(np.random.default_rng(random_state).random((*shape, len(self.names))))

    def marginal(self, name: str) -> Prior:
        if name not in self.names:
            raise InputError(f"This prior is on {', '.join(self.names)}; not on {name!r}.")
        return self._marginal(self.names.index(name))

    def save(self, path: str | PathLike[str]) -> None:
        """Write JSON that `priorsmith.load` reads."""
        from priorsmith.priors.storage import save

        save(self, path)

    def __repr__(self) -> str:
        shown = f"{self.describe()} ({self.role}, {self.origin})"
        return f"<JointPrior on {', '.join(self.names)}: {shown}>"

    def _rows(self, points: ArrayLike) -> Array:
        values = np.asarray(points, dtype=float)
        if values.shape[-1:] != (len(self.names),):
            raise InputError(
                f"The last axis must hold {', '.join(self.names)}; the shape is {values.shape}."
            )
        return values.reshape(-1, len(self.names))


@dataclass(frozen=True, eq=False, repr=False)
class JointDataDriven(JointPrior):
    """A final joint prior with the memory of a `DataDriven`, which each of its marginals is.

    Its `names` are those of `density`, and `bases` holds the base prior of each.
    """

    density: JointPrior
    bases: Mapping[str, Prior]
    reuse: Reuse
    fingerprint: str
    rows: Integers | None = None
    names: tuple[str, ...] = field(default=(), kw_only=True)
    role: Role = field(default="data-driven", kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", self.density.names)
        object.__setattr__(self, "bases", {name: self.bases[name] for name in self.names})

    def describe(self) -> str:
        return f"{self.density.describe()}, from a GP (reuse: {self.reuse.policy})"

    def _logpdf(self, x: Array) -> Array:
        return self.density._logpdf(x)

    def _transform(self, u: Array) -> Array:
        return self.density._transform(u)

    def _marginal(self, axis: int) -> DataDriven:
        density, base = self.density._marginal(axis), self.bases[self.names[axis]]
        return DataDriven(
            density, base, density, self.reuse, self.fingerprint, self.rows, origin=self.origin
        )
