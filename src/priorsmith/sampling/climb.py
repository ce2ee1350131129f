"""Newton's method from many starts at once, on finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from priorsmith.arrays import Array, Integers

_PROBE = 0.1  # in standard deviations of the current estimate
_STEP_LENGTHS = np.array([2.5, 1.0, 0.6, 0.3, 0.1, 0.02, 0.002])
_CONVERGED_GAIN = 0.15
_HOPELESS = 20.0
_FLOOR = -1e100


@dataclass(frozen=True, eq=False)
class Peaks:
    """Local maxima. `factors` are square roots of the inverse curvature."""

    points: Array
    heights: Array
    factors: Array

    @property
    def log_masses(self) -> Array:
        """Laplace's approximation."""
        normal = self.points.shape[1] / 2 * np.log(2 * np.pi)
        return self.heights + np.linalg.slogdet(self.factors)[1] + normal

    def __add__(self, other: "Peaks") -> "Peaks":
        return Peaks(
            np.concatenate([self.points, other.points]),
            np.concatenate([self.heights, other.heights]),
            np.concatenate([self.factors, other.factors]),
        )

    def take(self, rows: Integers) -> "Peaks":
        return Peaks(self.points[rows], self.heights[rows], self.factors[rows])


def climb(
    log_density: Callable[[Array], Array],
    starts: Array,
    factors: Array,
    *,
    steps: int = 40,
    to_beat: float = -np.inf,
) -> Peaks:
    """The distinct peaks above `starts`, highest first. `factors` guess their widths.

    The prior must be a standard normal, which bounds how wide a peak can be.
    """

    def evaluate(points: Array) -> Array:
        flat = log_density(points.reshape(-1, points.shape[-1]))
        return np.maximum(flat, _FLOOR).reshape(points.shape[:-1])

    peaks = Peaks(starts.copy(), np.full(len(starts), _FLOOR), factors.copy())
    moving = np.ones(len(starts), dtype=bool)
    for step in range(steps):
        rows = np.flatnonzero(moving)
        points = peaks.points[rows]
        before, direction, peaks.factors[rows], reshaped = newton_step(
            evaluate, points, peaks.factors[rows]
        )
        trials = points[:, None] + _STEP_LENGTHS[:, None] * direction[:, None]
        trial_heights = evaluate(trials)
        best = trial_heights.argmax(axis=1)
        gain = np.maximum(trial_heights.max(axis=1) - before, 0)
        peaks.points[rows] = np.where(gain[:, None] > 0, trials[np.arange(len(rows)), best], points)
        peaks.heights[rows] = before + gain
        hopeless = before + 15 * gain + _HOPELESS < max(peaks.heights.max(), to_beat)
        moving[rows] = ((gain > _CONVERGED_GAIN) | reshaped) & ~(hopeless & (step >= 2))
        kept = _distinct_rows(peaks)
        peaks, moving = peaks.take(kept), moving[kept]
        if not moving.any():
            break
    return peaks


def newton_step(
    evaluate: Callable[[Array], Array], points: Array, factors: Array
) -> tuple[Array, Array, Array, Array]:
    """The heights, Newton's steps, new factors, and whether those changed much."""
    dimension = points.shape[1]
    axes, i, j, stencil = _stencil(dimension)
    values = evaluate(points[:, None] + stencil @ factors.mT)
    centre = values[:, 0]
    # A probe across a cliff should narrow the stencil, not overflow it.
    rises = np.clip(values[:, 1:] - centre[:, None], -1e12, 1e12)
    ahead, behind = rises[:, :dimension], rises[:, dimension : 2 * dimension]
    curvature = axes * (ahead + behind)[:, None]
    curvature[:, i, j] = curvature[:, j, i] = rises[:, 2 * dimension :] - ahead[:, i] - ahead[:, j]
    # Absolute eigenvalues turn a saddle into a slope to climb.
    sizes, turns = np.linalg.eigh(curvature / _PROBE**2)
    precision = (turns * np.abs(sizes)[:, None]) @ turns.mT + 0.1 * factors.mT @ factors
    sizes, turns = np.linalg.eigh(precision)
    sizes = np.clip(sizes, 1e-3, 1e6)
    rescaled = turns / np.sqrt(sizes)[:, None]
    new_factors = factors @ rescaled
    slope = (ahead - behind)[:, :, None] / (2 * _PROBE)
    direction = (new_factors @ (rescaled.mT @ slope))[:, :, 0]
    return centre, direction, new_factors, (np.abs(np.log(sizes)) > 3).any(axis=1)


@cache
def _stencil(dimension: int) -> tuple[Array, Integers, Integers, Array]:
    """The unit vectors, each pair of them, and the steps to probe at."""
    axes = np.eye(dimension)
    i, j = np.triu_indices(dimension, 1)
    return axes, i, j, _PROBE * np.vstack([np.zeros(dimension), axes, -axes, axes[i] + axes[j]])


def distinct(peaks: Peaks) -> Peaks:
    return peaks.take(_distinct_rows(peaks))


def _distinct_rows(peaks: Peaks) -> Integers:
    """Rows, highest first, that lie within one standard deviation of no higher row."""
    order = np.argsort(-peaks.heights)
    if len(order) < 2:
        return order
    points = peaks.points[order]
    apart = (points[None] - points[:, None]) @ np.linalg.inv(peaks.factors[order]).mT
    return order[~np.triu(np.square(apart).sum(axis=2) < 1, 1).any(axis=0)]
