"""A kernel density estimate (Eq. 8) with a bandwidth for each mode, reflected at the bounds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.arrays import Array
from priorsmith.priors.bounds import Bounds
from priorsmith.priors.sample import Sample
from priorsmith.priors.tabulated import Tabulated, knots_within

# Draws say nothing of where they did not fall, so this share of each mode is a Student's t.
_TAIL_SHARE = 0.01
_TAIL_KNOTS = np.sinh(np.linspace(-10, 10, 101))
# Kernels sit on a grid of this many steps to a bandwidth, and end after `_REACH` steps.
_STEPS = 4
_REACH = 6 * _STEPS


@dataclass(frozen=True, eq=False)
class Bump:
    """Normal kernels of one width at rising centres, and a heavy tail around them all."""

    centres: Array
    masses: Array
    width: float

    def _middle_and_spread(self) -> tuple[float, float]:
        kernels = Sample(self.centres, self.masses)
        return kernels.mean, float(np.hypot(kernels.sd, self.width))

    def knots(self) -> Array:
        step, (middle, spread) = self.width / _STEPS, self._middle_and_spread()
        nodes = np.round((self.centres - self.centres[0]) / step)
        near = np.unique(nodes[:, None] + np.arange(-_REACH, _REACH + 1))
        return np.r_[self.centres[0] + step * near, middle + spread * _TAIL_KNOTS]

    def density(self, x: Array) -> Array:
        """At rising points."""
        middle, spread = self._middle_and_spread()
        tail = 2 / (np.pi * np.sqrt(3) * spread) / (1 + ((x - middle) / spread) ** 2 / 3) ** 2
        total = _TAIL_SHARE * self.masses.sum() * tail
        heights = (1 - _TAIL_SHARE) * self.masses / (self.width * np.sqrt(2 * np.pi))
        reach = self.width * _REACH / _STEPS * np.array([-1, 1])
        spans = np.searchsorted(x, self.centres[:, None] + reach)
        for centre, height, (start, stop) in zip(self.centres, heights, spans, strict=True):
            total[start:stop] += height * np.exp(
                -(((x[start:stop] - centre) / self.width) ** 2) / 2
            )
        return total


def kde(
    values: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    bounds: Bounds = None,
    bandwidth: float = 1.0,
) -> Tabulated:
    """A smooth prior from draws. A bound left as None is the one that the draws show, if any."""
    sample = Sample.of(values, weights)
    low, high = sample.support(bounds)
    bumps = [_smoothed(mode, bandwidth) for mode in sample.modes()]
    knots = knots_within(np.concatenate([bump.knots() for bump in bumps]), low, high)
    density = np.sum([bump.density(knots) for bump in bumps], axis=0)
    for bound in filter(np.isfinite, (low, high)):
        density += sum(bump.density(2 * bound - knots[::-1])[::-1] for bump in bumps)
    return Tabulated(knots, np.log(density), low, high, "kernel density", origin="draws")


def _smoothed(mode: Sample, bandwidth: float) -> Bump:
    """Silverman's bandwidth, with each draw shared between its two nearest grid nodes."""
    spread = min(mode.sd, float(np.ptp(mode.quantile([0.25, 0.75]))) / 1.34 or np.inf)
    width = bandwidth * 0.9 * spread * mode.ess**-0.2
    below, part = np.divmod((mode.values - mode.mean) / (width / _STEPS), 1)
    nodes, position = np.unique(np.r_[below, below + 1], return_inverse=True)
    masses = np.bincount(position, np.r_[mode.weights * (1 - part), mode.weights * part])
    return Bump(mode.mean + nodes * width / _STEPS, masses.astype(float), width)
