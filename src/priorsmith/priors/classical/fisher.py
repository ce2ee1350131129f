"""Fisher information by central differences, and that of a SciPy family."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.priors.bounds import Span

Values = Mapping[str, Array]
#: The parameters a step below and a step above, along one direction.
Step = tuple[Values, Values]

# The tanh-sinh rule on one half of the unit interval. No node is at the median, a common kink.
_T = (np.arange(30) + 0.5) / 10
_TAILS = expit(-np.pi * np.sinh(_T))
_WEIGHTS = np.tile(np.pi * np.cosh(_T) * _TAILS * (1 - _TAILS) / 10, 2)
_MOST_TERMS = 4096
_REACH = 40
_MOST_LOST = 1e-4
_PROBES = np.array([0.5, 2.5, -0.5, 10.5, 1e3 + 0.5, -10.5])


class Likelihood(ABC):
    """What Jeffreys's rule needs to know of a way to make data."""

    name: str
    #: Every parameter, with its default value or None.
    defaults: Mapping[str, float | None]
    #: About how many doubles one point of the parameters takes.
    doubles: int

    @abstractmethod
    def domain(self, name: str, others: Mapping[str, float]) -> Span | None:
        """The values that a parameter can take, if that is known."""

    @abstractmethod
    def information(self, values: Values, steps: Sequence[Step]) -> Array:
        """The Fisher matrices, of shape (n, d, d), with each step as the unit of its direction."""

    def natural_bounds(self, name: str) -> Span | None:
        """Default bounds that are narrower than the domain."""
        return None


class Family(Likelihood):
    """One observation from a SciPy family."""

    def __init__(self, family: Any) -> None:
        self.family, self.name = family, family.name
        self.is_discrete = isinstance(family, stats.rv_discrete)
        self.doubles = _MOST_TERMS if self.is_discrete else len(_WEIGHTS)
        shapes = dict.fromkeys((family.shapes or "").replace(",", " ").split())
        self.defaults = shapes | ({"loc": 0.0} if self.is_discrete else {"loc": 0.0, "scale": 1.0})

    def domain(self, name: str, others: Mapping[str, float]) -> Span:
        """SciPy's `support` is NaN where the parameters are invalid."""

        def valid(values: Array) -> Array:
            return ~np.isnan(self.family.support(**{**others, name: values})[0])

        def edge(good: float, sign: float) -> float:
            tried = good + sign * np.r_[0, np.geomspace(1e-3, 1e15, 64)]
            for _ in range(12):
                if (allowed := valid(tried)).all():
                    return sign * np.inf
                tried = np.linspace(tried[allowed.argmin() - 1], tried[allowed.argmin()], 65)
            return round(float(tried[0]), 12) + 0.0

        if (self.is_discrete and name == "loc") or not valid(_PROBES).any():
            raise InputError(
                f"{self.name} is not smooth in {name}, or its other parameters are invalid. "
                "Jeffreys's rule needs a parameter that varies continuously."
            )
        inside = _PROBES[valid(_PROBES).argmax()]
        return edge(inside, -1), edge(inside, 1)

    def information(self, values: Values, steps: Sequence[Step]) -> Array:
        def columns(some: Values) -> dict[str, Array]:
            return {name: value[:, None] for name, value in some.items()}

        for step in steps:
            self._check_support(*step)
        nodes = self._terms if self.is_discrete else self._quantiles
        y, weights = nodes(columns(values))
        log = self.family.logpmf if self.is_discrete else self.family.logpdf
        scores = np.array([log(y, **columns(up)) - log(y, **columns(down)) for down, up in steps])
        weights = np.where(usable := np.isfinite(scores).all(axis=0), weights, 0)
        scores, total = np.where(usable, scores, 0), weights.sum(axis=1)
        total[np.abs(total - 1) > _MOST_LOST] = np.nan
        return np.einsum("inm,jnm,nm->nij", scores, scores, weights / total[:, None])

    def _check_support(self, down: Values, up: Values) -> None:
        if (np.abs(np.subtract(self.family.support(**up), self.family.support(**down))) > 0).any():
            raise InputError(
                f"The support of {self.name} moves with the parameter, so its Fisher information "
                "is undefined. Use priorsmith.Flat for a location, or priorsmith.LogFlat for a "
                "scale: they are the invariant priors."
            )

    def _quantiles(self, values: Values) -> tuple[Array, Array]:
        halves = self.family.ppf(_TAILS, **values), self.family.isf(_TAILS, **values)
        return np.hstack(halves), _WEIGHTS

    def _terms(self, values: Values) -> tuple[Array, Array]:
        """Every likely value, or evenly spaced ones where there are too many."""
        mean, variance = self.family.stats(**values)
        low, high = self.family.support(**values)
        light = np.isfinite(variance)
        reach = np.where(light, _REACH * np.sqrt(variance), 0)
        centre = np.where(light, mean, np.nan_to_num(low, neginf=0))
        # Exponential tails are spent within the reach; heavier ones get every spare term.
        first = np.maximum(np.floor(centre - reach - _REACH), low)
        span = np.minimum(centre + reach + _REACH, high) - first + 1
        stride = 2 * (span // _MOST_TERMS) + 1
        count = int(np.where(light, np.nan_to_num(span / stride) + 1, _MOST_TERMS).max())
        y = first + stride // 2 + stride * np.arange(count)
        return y, stride * self.family.pmf(y, **values)
