"""Evens out each axis's long and short side.

A scale or a noise level has a long tail on one side. One such axis costs a symmetric proposal
little, but the losses multiply, and a dozen leave it nothing.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from priorsmith.arrays import Array
from priorsmith.sampling.climb import Peaks

_REACH = 2.5  # standard deviations of a normal, at whose drop the two sides are compared
_PROBES = np.array([0.7, 1.4, 2.1, 3, 4.2, 6, 9, 14])
_MOST_LOPSIDED = 5.0
_KNEE = 0.5


@dataclass(frozen=True, eq=False)
class Skew:
    """Slope 1 on the short side of `centre`, and 1 + `stretch` on the `side` that is long."""

    centre: Array
    knee: Array
    side: Array
    stretch: Array

    def restore(self, x: Array) -> tuple[Array, Array]:
        """The original coordinates, and the log Jacobian."""
        along = self.side * (x - self.centre)
        root = np.sqrt(along**2 + self.knee**2)
        z = x + self.side * self.stretch / 2 * (root + along - self.knee)
        return z, np.log1p(self.stretch / 2 * (along / root + 1)).sum(axis=1)

    def straighten(self, z: Array) -> Array:
        half = self.stretch / 2
        shifted = self.side * (z - self.centre) + half * self.knee
        root = np.sqrt(shifted**2 + (1 + 2 * half) * self.knee**2)
        return self.centre + self.side * ((1 + half) * shifted - half * root) / (1 + 2 * half)


def fit_skew(
    log_density: Callable[[Array], Array], peaks: Peaks, untouched: Iterable[int]
) -> tuple[Skew, Peaks]:
    """From how far the main peak reaches along each axis; and the peaks in the new coordinates."""
    main = int(np.argmax(peaks.log_masses))
    centre, covariance = peaks.points[main], peaks.factors[main] @ peaks.factors[main].T
    widths = np.sqrt(covariance.diagonal())
    steps = (
        np.array([-1, 1])[:, None, None, None] * _PROBES[:, None] * (covariance / widths).T[:, None]
    )
    drops = peaks.heights[main] - log_density((centre + steps).reshape(-1, len(centre)))
    sigmas = np.sqrt(2 * np.clip(drops, 0, 1e6)).reshape(-1, len(_PROBES))
    reaches = [np.interp(_REACH, np.maximum.accumulate(row), _PROBES) for row in sigmas]
    below, above = np.reshape(reaches, (2, -1))
    ratio = np.minimum(np.maximum(below, above) / np.minimum(below, above), _MOST_LOPSIDED)
    ratio[list(untouched)] = 1
    long, short = (np.array([1, -1]) * (np.hypot(_REACH, _KNEE) - _KNEE) + _REACH) / 2
    stretch = _REACH * (ratio - 1) / (long - short * ratio)
    # A probe that leaves a curved ridge falls too soon, so it may hardly narrow an axis.
    scales = np.maximum(
        np.minimum(below, above) / (_REACH + short * stretch), 1 / (1 + stretch / 2)
    )
    skew = Skew(centre, _KNEE * scales * widths, np.where(above > below, 1.0, -1.0), stretch)
    points = skew.straighten(peaks.points)
    along = skew.side * (points - centre)
    slopes = 1 + stretch / 2 * (along / np.hypot(along, skew.knee) + 1)
    factors = (scales * (1 + stretch / 2) / slopes)[:, :, None] * peaks.factors
    return skew, Peaks(points, peaks.heights + np.log(slopes).sum(axis=1), factors)
