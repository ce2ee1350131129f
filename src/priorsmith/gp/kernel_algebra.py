"""What a covariance function must say about itself, and how several add and multiply."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product
from numbers import Real
from operator import add, mul
from typing import Any, ClassVar

import numpy as np

from priorsmith.arrays import Array
from priorsmith.compute.semiseparable import Component
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior
from priorsmith.regression.scales import Scales
from priorsmith.regression.signal import Values

FADED = 37.0


class Kernel(ABC):
    """A sum of products of factors."""

    @property
    @abstractmethod
    def factors(self) -> tuple["Factor", ...]: ...

    @property
    @abstractmethod
    def terms(self) -> tuple[tuple[int, ...], ...]:
        """For each term of the sum, the positions of its factors."""

    @cached_property
    def names(self) -> tuple[dict[str, str], ...]:
        """For each factor, the names of its hyper-parameters within the whole kernel."""
        totals = Counter(f.prefix + name for f in self.factors for name in f.parameters)
        seen: Counter[str] = Counter()

        def numbered(name: str) -> str:
            seen[name] += 1
            return f"{name}[{seen[name] - 1}]" if totals[name] > 1 else name

        return tuple({n: numbered(f.prefix + n) for n in f.parameters} for f in self.factors)

    def defaults(self, scales: Scales) -> dict[str, Prior | float]:
        """Every hyper-parameter, with its default base prior."""
        defaults: dict[str, Prior | float] = {}
        for factor, names in zip(self.factors, self.names, strict=True):
            own = {"amplitude": scales.amplitude(), **factor.shape_priors(scales)}
            defaults |= {full: own[name] for name, full in names.items()}
        return defaults

    def given(self) -> dict[str, Any]:
        """The hyper-parameters that are fixed or have a prior of the user's."""
        return {
            full: value
            for factor, names in zip(self.factors, self.names, strict=True)
            for name, full in names.items()
            if (value := getattr(factor, name)) is not None
        }

    def covariance(self, lags: Array, values: Values) -> Array:
        """`lags` has the inputs' dimensions on its last axis; the rest broadcasts with `values`."""
        parts = [
            own["amplitude"] ** 2 * factor.correlation(lags, own)
            for factor, own in zip(self.factors, self._by_factor(values), strict=True)
        ]
        return reduce(add, (reduce(mul, (parts[k] for k in term)) for term in self.terms))

    def components(self, values: Values, span: float) -> list[Component] | None:
        """The covariance at lags up to `span`, in the linear-time solver's form, if it has one."""
        parts = []
        for factor, own in zip(self.factors, self._by_factor(values), strict=True):
            if (found := factor.expansion(own, span)) is None:
                return None
            parts.append([c._replace(variance=c.variance * own["amplitude"] ** 2) for c in found])
        combinations = [c for term in self.terms for c in product(*(parts[k] for k in term))]
        if not all(map(Component.can_multiply, combinations)):
            return None
        return [reduce(Component.times, combination) for combination in combinations]

    def reach(self, values: Values) -> Array:
        """The distance beyond which the covariance is lost in the rounding of the variance."""
        pairs = zip(self.factors, self._by_factor(values), strict=True)
        parts = [np.asarray(factor.fades_by(own)) for factor, own in pairs]
        return reduce(np.maximum, (reduce(np.minimum, (parts[k] for k in t)) for t in self.terms))

    @cached_property
    def _fixed(self) -> dict[str, Any]:
        return {name: value for name, value in self.given().items() if isinstance(value, Real)}

    def _by_factor(self, values: Values) -> list[dict[str, Array]]:
        known = {**self._fixed, **values}
        return [
            {"amplitude": np.ones(())} | {name: np.asarray(known[full]) for name, full in n.items()}
            for n in self.names
        ]

    def prefixed(self, prefix: str) -> "Kernel":
        return Combined(tuple(replace(f, prefix=prefix) for f in self.factors), self.terms)

    def suited_to(self, points: int) -> "Kernel":
        """With each factor in the form that it takes on this many points."""
        factors = tuple(factor.form_for(points) for factor in self.factors)
        return self if factors == self.factors else Combined(factors, self.terms)

    def __add__(self, other: "Kernel") -> "Kernel":
        terms = self.terms + self._terms_after(other)
        return Combined(self.factors + other.factors, terms)

    def __mul__(self, other: "Kernel") -> "Kernel":
        terms = tuple(a + b for a, b in product(self.terms, self._terms_after(other)))
        factors = list(self.factors + other.factors)
        # The two sides' amplitudes would only ever appear as their product, so one goes.
        sides = [(other, len(self.factors)), (self, 0)]
        scaled = [
            start + k
            for side, start in sorted(sides, key=lambda side: len(side[0].terms))
            for k in side.terms[0]
            if factors[start + k].scaled
        ]
        spare = next((k for k in scaled if factors[k].amplitude is None), None)
        if spare is not None:
            factors[spare] = replace(factors[spare], scaled=False)
        elif not any(isinstance(factors[k].amplitude, Real) for k in scaled):
            raise InputError(
                "A product has one free amplitude. Give a prior for only one factor's."
            )
        return Combined(tuple(factors), terms)

    def _terms_after(self, other: "Kernel") -> tuple[tuple[int, ...], ...]:
        if not isinstance(other, Kernel):
            raise InputError(
                f"A kernel adds to and multiplies other kernels, not {type(other).__name__}. "
                "To scale one, set its amplitude."
            )
        return tuple(tuple(k + len(self.factors) for k in term) for term in other.terms)


@dataclass(frozen=True, kw_only=True)
class Factor(Kernel):
    """amplitude² times a correlation. Each name in `shapes` is a field, and is above zero."""

    amplitude: Any = None
    scaled: bool = field(default=True, repr=False)
    prefix: str = field(default="", repr=False)

    shapes: ClassVar[tuple[str, ...]]

    @abstractmethod
    def shape_priors(self, scales: Scales) -> Mapping[str, Prior]:
        """The default base prior of each of `shapes`."""

    @abstractmethod
    def correlation(self, lags: Array, values: Values) -> Array: ...

    def expansion(self, values: Values, span: float) -> list[Component] | None:
        """The correlation as a sum that the linear-time solver takes, if it is one."""
        return None

    def fades_by(self, values: Values) -> Array | float:
        """The distance beyond which the correlation is below exp(-FADED)."""
        return np.inf

    def form_for(self, points: int) -> "Factor":
        return self

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("amplitude",) * self.scaled + self.shapes

    @property
    def factors(self) -> tuple["Factor", ...]:
        return (self,)

    @property
    def terms(self) -> tuple[tuple[int, ...], ...]:
        return ((0,),)


@dataclass(frozen=True, repr=False)
class Combined(Kernel):
    _factors: tuple[Factor, ...]
    _terms: tuple[tuple[int, ...], ...]

    @property
    def factors(self) -> tuple[Factor, ...]:
        return self._factors

    @property
    def terms(self) -> tuple[tuple[int, ...], ...]:
        return self._terms

    def __repr__(self) -> str:
        return " + ".join(" * ".join(repr(self.factors[k]) for k in term) for term in self.terms)
