"""The proposal: a mixture of Student-t densities, some of which take an axis from a guide."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from priorsmith.arrays import Array
from priorsmith.compute import lanes, threads
from priorsmith.compute.elementary import exp, log
from priorsmith.compute.lanes import full, kernel, view


class Guide(Protocol):
    """A density on one axis that knows where that axis's many modes are."""

    def draw(self, count: int, rng: np.random.Generator) -> Array: ...

    def logpdf(self, z: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Mixture:
    """`factors` are square roots of the scale matrices. `guided[k, axis]` replaces an axis."""

    weights: Array
    means: Array
    factors: Array
    guided: NDArray[np.bool_]
    guides: Mapping[int, Guide]

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def freedom(self) -> float:
        """Heavy tails cost more efficiency the more axes there are."""
        return 6.0 + self.means.shape[1]

    def take(self, rows: Any) -> "Mixture":
        parts = (self.weights, self.means, self.factors, self.guided)
        weights, means, factors, guided = (part[rows] for part in parts)
        return Mixture(weights, means, factors, guided, self.guides)

    def unguided(self) -> "Mixture":
        return self.take(~self.guided.any(axis=1))

    def scaled_to(self, total: float) -> "Mixture":
        return replace(self, weights=self.weights * (total / max(self.weights.sum(), 1e-300)))

    def __add__(self, other: "Mixture") -> "Mixture":
        return Mixture(
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.means, other.means]),
            np.concatenate([self.factors, other.factors]),
            np.concatenate([self.guided, other.guided]),
            self.guides,
        )

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(count, self.weights / self.weights.sum())
        z = rng.standard_normal((count, self.means.shape[1]))
        z *= np.sqrt(self.freedom / rng.chisquare(self.freedom, count))[:, None]
        ends = np.cumsum(counts)
        for k in np.flatnonzero(counts):
            rows = slice(ends[k] - counts[k], ends[k])
            z[rows] = self.means[k] + z[rows] @ self.factors[k].T
        for axis, guide in self.guides.items():
            chosen = np.repeat(self.guided[:, axis], counts)
            z[chosen, axis] = guide.draw(int(chosen.sum()), rng)
        return z

    @cached_property
    def _whitening(self) -> tuple[Array, Array, Array]:
        free = self.means.shape[1] - self.guided.sum(axis=1)
        log_volume = np.linalg.slogdet(self.factors)[1] + free / 2 * np.log(self.freedom * np.pi)
        power = (self.freedom + free) / 2
        with np.errstate(divide="ignore"):
            log_weights = np.log(self.weights / self.weights.sum())
        height = log_weights + gammaln(power) - gammaln(self.freedom / 2) - log_volume
        inverses = np.linalg.inv(self.factors) * ~self.guided[:, :, None] / np.sqrt(self.freedom)
        return inverses, height, power

    def guide_densities(self, z: Array) -> Array:
        densities = np.zeros_like(z)
        for axis, guide in self.guides.items():
            densities[:, axis] = guide.logpdf(z[:, axis])
        return densities

    def shares(self, z: Array, guide_densities: Array, first: int = 0) -> Array:
        """Each component's share of the density at each point, then the log density.

        Columns before `first` are left out.
        """
        inverses, height, power = self._whitening

        def evaluate(rows: slice) -> Array:
            points, guides = lanes.pack(z[rows]), lanes.pack(guide_densities[rows])
            out = lanes.empty(len(points), len(self) + 1)
            _shares(points, guides, self.means, inverses, self.guided, height, power, out)
            return lanes.unpack(out[:, first:], len(z[rows]))

        cost = len(self) * (z.shape[1] ** 2 + 50)
        return threads.over_rows(evaluate, len(z), cost=cost, doubles=len(self))

    def logpdf(self, z: Array) -> Array:
        return self.shares(z, self.guide_densities(z), first=len(self))[:, 0]

    def refitted(self, z: Array, weights: Array, shares: Array) -> "Mixture":
        """One step of weighted expectation-maximisation.

        A component that few draws support stays near where it was, so that none collapses.
        """
        shift, covariances, masses, squares = _moments(z, weights, shares, self.means)
        support = masses**2 / np.maximum(squares, 1e-300)
        trust = (support / (support + 2 + z.shape[1] + z.shape[1] ** 2 / 3))[:, None]
        shift *= trust / np.maximum(masses, 1e-300)[:, None]
        covariances *= (trust[:, 0] / np.maximum(masses, 1e-300))[:, None, None]
        covariances += (1 - trust[:, :, None]) * (self.factors @ self.factors.mT)
        covariances -= shift[:, :, None] * shift[:, None, :]
        return Mixture(
            masses,
            self.means + shift,
            square_root(covariances, self.guided),
            self.guided,
            self.guides,
        )


def square_root(covariances: Array, guided: NDArray[np.bool_]) -> Array:
    """Cholesky factors, with each guided axis cut loose from the others."""
    identity = np.eye(covariances.shape[1])
    kept = np.where(guided[:, :, None] | guided[:, None, :], identity, covariances)
    return np.asarray(
        np.linalg.cholesky(kept * (1 + 1e-14 * len(identity) * identity)), dtype=float
    )


@kernel
def _moments(
    z: Array, weights: Array, shares: Array, means: Array
) -> tuple[Array, Array, Array, Array]:
    count, dimension = means.shape
    first, second = np.zeros((count, dimension)), np.zeros((count, dimension, dimension))
    masses, squares = np.zeros(count), np.zeros(count)
    for n in range(len(z)):
        for k in range(count):
            if shares[n, k] < 1e-4:
                continue
            weight = weights[n] * shares[n, k]
            masses[k] += weight
            squares[k] += weight * weight
            for i in range(dimension):
                offset = weight * (z[n, i] - means[k, i])
                first[k, i] += offset
                for j in range(dimension):
                    second[k, i, j] += offset * (z[n, j] - means[k, j])
    return first, second, masses, squares


@kernel
def _shares(
    point_lanes: Array,
    guide_lanes: Array,
    means: Array,
    inverses: Array,
    guided: NDArray[np.bool_],
    height: Array,
    power: Array,
    out_lanes: Array,
) -> None:
    points, guides, out = view(point_lanes), view(guide_lanes), view(out_lanes)
    count, dimension = means.shape
    for block in range(out.shape[0]):
        peak = full(-1e300)
        for k in range(count):
            distance, density = full(1.0), full(height[k])
            for i in range(dimension):
                whitened = full(0.0)
                for j in range(i + 1):
                    whitened += inverses[k, i, j] * (points[block, j] - means[k, j])
                distance += whitened * whitened
                if guided[k, i]:
                    density += guides[block, i]
            out[block, k] = density - power[k] * log(distance)
            peak = max(peak, out[block, k])
        total = full(0.0)
        for k in range(count):
            out[block, k] = exp(out[block, k] - peak)
            total += out[block, k]
        out[block, count] = peak + log(total)
        total = 1.0 / total
        for k in range(count):
            out[block, k] *= total
