"""The posterior of signals, offsets and noise, in the form that the sampler takes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from priorsmith.arrays import Array, Integers
from priorsmith.compute import ridge, threads
from priorsmith.compute.gram import Points
from priorsmith.priors.base import Prior
from priorsmith.regression.linear import LinearTerm, PolarPair, covers_circle
from priorsmith.regression.noise import NoiseModel
from priorsmith.regression.signal import Polar, Values, joined
from priorsmith.regression.space import Space
from priorsmith.regression.structure import Structure

Priors = Mapping[str, Prior | float]


@dataclass(frozen=True, eq=False)
class Problem:
    """A structure under given priors.

    `factors` are logs of factors on the prior, and so are `variants`, each of which gives a further
    set of weights. With `collapse` off no parameter is integrated out, which suits priors narrower
    than the likelihood.
    """

    structure: Structure
    priors: Priors
    variants: tuple[Callable[[Values], Array], ...] = ()
    collapse: bool = True
    factors: tuple[Callable[[Values], Array], ...] = field(default=(), kw_only=True)
    keep_coefficients: bool = field(default=True, kw_only=True)
    straight: frozenset[str] = field(default=frozenset(), kw_only=True)
    tally: Counter[str] = field(default_factory=Counter, kw_only=True)

    @cached_property
    def _linear(self) -> dict[str, LinearTerm]:
        priors = {name: self.priors[name] for name in self.structure.linear_columns}
        return {
            n: LinearTerm(p) for n, p in priors.items() if self.collapse and isinstance(p, Prior)
        }

    @cached_property
    def _polar(self) -> dict[int, tuple[str, str, PolarPair]]:
        structure, pairs = self.structure, {}
        for index in range(structure.count):
            if self.collapse and isinstance(structure.signal, Polar):
                amplitude = structure.of_signal("amplitude", index)
                angle = structure.of_signal(structure.signal.polar_angle, index)
                prior = self.priors[amplitude]
                if isinstance(prior, Prior) and covers_circle(self.priors[angle]):
                    pairs[index] = amplitude, angle, PolarPair(prior)
        return pairs

    @cached_property
    def space(self) -> Space:
        integrated = {*self._linear, *(angle for _, angle, _ in self._polar.values())}
        sampled = {name: prior for name, prior in self.priors.items() if name not in integrated}
        return Space(sampled, self.structure.angles, self.straight)

    @cached_property
    def points(self) -> Points:
        data = self._data * (not self.is_explicit) / self.structure.series.scales.scatter
        return self.structure.series.points([*self.structure.linear_columns.values(), data])

    @cached_property
    def _data(self) -> Array:
        series = self.structure.series
        return series.y - self.structure.has_offset * series.scales.centres[series.group]

    @property
    def is_explicit(self) -> bool:
        return self.structure.signal is not None and self.structure.signal.is_explicit

    def log_density(self, z: Array) -> Array:
        return self.space.log_prior(z) + self.integrate(self.space.values(z))[0]

    def weigh(self, z: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        values = self.space.values(z)
        log_density, coefficients = self.integrate(values, rng)
        log_density += self.space.log_prior(z) + self._complete(values, coefficients)
        log_density += sum(factor(values) for factor in self.factors)
        variants = [log_density + variant(values) for variant in self.variants]
        records = [*(values[name] for name in self.priors), coefficients[:, self._n_linear :]]
        return np.column_stack([log_density, *variants]), np.column_stack(records)

    def unpack(self, records: Array) -> tuple[dict[str, Array], Array]:
        """The parameters that `weigh` recorded, and the signals' coefficients."""
        values = {name: records[:, i].copy() for i, name in enumerate(self.priors)}
        for angle in self.structure.angles:
            values[angle] %= 2 * np.pi
        return values, records[:, len(self.priors) :]

    def estimate(self, z: Array) -> tuple[dict[str, Array], Array]:
        """As `unpack`, with whatever is integrated out at its conditional mean."""
        values = self.space.values(z)
        coefficients = self.integrate(values)[1]
        self._complete(values, coefficients)
        return values, coefficients[:, self._n_linear :]

    @property
    def _n_linear(self) -> int:
        return len(self.structure.linear_columns)

    def _complete(self, values: dict[str, Array], coefficients: Array) -> Array:
        """Read the integrated parameters off the coefficients; return the weights' correction."""
        correction = np.zeros(len(coefficients))
        for i, name in enumerate(self.structure.linear_columns):
            if name in self._linear:
                values[name] = coefficients[:, i] + self.structure.origins[i]
                correction += self._linear[name].log_correction(values[name])
        for index, (amplitude, angle, pair) in self._polar.items():
            sin, cos = coefficients[:, self._n_linear + 2 * index :][:, :2].T
            values[amplitude], values[angle] = np.hypot(sin, cos) + 1e-300, np.arctan2(sin, cos)
            correction += pair.log_correction(values[amplitude])
        return correction

    def with_noise(self, noise: NoiseModel) -> "Problem":
        """Parameters that only the new noise model has get their default priors."""
        structure = replace(self.structure, noise=noise)
        priors = {name: self.priors.get(name, prior) for name, prior in structure.defaults.items()}
        return replace(
            self, structure=structure, priors={n: p for n, p in priors.items() if p is not None}
        )

    @cached_property
    def _log_constant(self) -> float:
        series = self.structure.series
        normalisation = len(series) * np.log(series.scales.scatter * np.sqrt(2 * np.pi))
        return self.structure.noise.log_odds(series) - normalisation

    def integrate(
        self, values: Values, rng: np.random.Generator | None = None
    ) -> tuple[Array, Array]:
        """The log likelihood with the coefficients integrated out, and a draw or their mean."""
        structure, count = self.structure, len(next(iter(values.values())))
        self.tally["likelihood calls"] += count
        points = len(structure.series)
        widths = self._widths(values, count)
        order, signals = np.argsort(widths, kind="stable"), max(structure.count, 1)
        widest = int(widths.max())
        columns = self._n_linear + widest * structure.count
        most = structure.signal.most_columns if structure.signal else 0
        recorded = max(widest, most) if self.keep_coefficients else 0
        normals = np.zeros((count, columns))
        if rng is not None:
            drawn = columns if self.keep_coefficients else self._n_linear
            normals[:, :drawn] = rng.standard_normal((count, drawn))

        def evaluate(part: slice) -> Array:
            rows = order[part]
            some, width = {name: value[rows] for name, value in values.items()}, widths[rows[-1]]
            log_likelihood, found = self._integrate(some, normals[rows], int(width))
            linear, of_signals = found[:, : self._n_linear], found[:, self._n_linear :]
            padded = np.zeros((len(rows), signals, recorded))
            padded[:, :, :width] = of_signals.reshape(len(rows), signals, width)[:, :, :recorded]
            return np.column_stack([log_likelihood, linear, padded.reshape(len(rows), -1)])

        cost, doubles = structure.noise.cost(points, columns)
        if structure.signal:
            cost += structure.count * structure.signal.cost * points
            doubles += structure.count * structure.signal.doubles * points
        needs = doubles * ((self._n_linear + widths[order] * signals + 1) / (columns + 1)) ** 2
        if self.is_explicit:
            cost = 0  # One thread, as a user's function may not be safe in two.
        results = np.empty((count, 1 + self._n_linear + signals * recorded))
        results[order] = threads.over_rows(evaluate, count, cost=cost, doubles=needs)
        return results[:, 0], results[:, 1:]

    def _widths(self, values: Values, count: int) -> Integers:
        structure, widths = self.structure, np.zeros(count, dtype=np.int64)
        for index in range(structure.count):
            assert structure.signal
            own = {**values, **structure.signal_values(values, index)}
            widths = np.maximum(widths, structure.signal.width(own, structure.series))
        return widths

    def _integrate(self, values: Values, normals: Array, width: int) -> tuple[Array, Array]:
        structure, series, count = self.structure, self.structure.series, len(normals)
        size = self._n_linear + width * structure.count
        means, scales = np.zeros((2, count, size))
        for i, name in enumerate(structure.linear_columns):
            term = self._linear.get(name)
            mean, scales[:, i] = term.stand_in if term else (values[name], 0)
            means[:, i] = mean - structure.origins[i]
        parts = []
        for index in range(structure.count):
            assert structure.signal
            own = structure.signal_values(values, index)
            parts.append(structure.signal.columns_at(series, own, width))
            if self.is_explicit:
                # Residuals keep their digits, where a Gram matrix of large values would not.
                parts[-1].varying[...] -= self._data[:, None, None]
            at = slice(self._n_linear + index * width, self._n_linear + (index + 1) * width)
            if index in self._polar:
                scales[:, at] = own["amplitude"][:, None]
            else:
                means[:, at], scales[:, at] = structure.signal.coefficients(own, width)
        grams, log_determinant = structure.noise.grams(
            series, self.points, joined(parts, count, series.times), values
        )
        unit = series.scales.scatter
        log_likelihood, drawn = ridge.solve(grams, means / unit, scales / unit, normals[:, :size])
        log_likelihood += self._log_constant - 0.5 * log_determinant
        # Only rounding or overflow, at absurd parameters, gives anything else.
        sane = np.isfinite(log_likelihood)
        return np.where(sane, log_likelihood, -np.inf), np.where(sane[:, None], drawn * unit, 0)
