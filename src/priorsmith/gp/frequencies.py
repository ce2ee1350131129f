"""The frequencies that a scan tries: an even grid, and finer windows around its peaks."""

import numpy as np

from priorsmith.arrays import Array, Mask
from priorsmith.errors import InputError
from priorsmith.gp.zoom import Curve
from priorsmith.priors.base import Prior
from priorsmith.regression.hints import RELATIVES
from priorsmith.regression.series import Series

MOST_FREQUENCIES = 40_000_000
FINER = 4
_SLOW_CYCLES = 2.0


def even_grid(series: Series, base: Prior, oversampling: int) -> Array:
    shortest, longest = _scanned_range(series, base)
    count = int((1 / shortest - 1 / longest) * oversampling * series.span) + 2
    if count > MOST_FREQUENCIES:
        raise InputError(
            f"Periods down to {shortest:g} over a span of {series.span:g} need a grid of "
            f"{count:,} frequencies, and the limit is {MOST_FREQUENCIES:,}. Check that the period "
            "range is in the units of the times, or raise its lower end."
        )
    return np.linspace(1 / longest, 1 / shortest, max(count, 32))


def _scanned_range(series: Series, base: Prior) -> tuple[float, float]:
    """The base's support, or nearly all of its mass if that reaches zero or infinity."""
    (low, high), (default_low, _) = base.support(), series.scales.period_range
    least, median, most = base.ppf([1e-9, 0.5, 1 - 1e-9])
    shortest = low if low > 0 else max(least, min(default_low, median / 10))
    return shortest, high if high < np.inf else most


def ranked_peaks(curve: Curve, base: Prior, span: float, most: int) -> Array:
    """The frequencies of the heaviest peaks, half a cycle apart or more."""
    summits = curve.take(curve.summits())
    if len(summits.values) > 400 * most:
        summits = summits.take(np.argpartition(summits.values, -400 * most)[-400 * most :])
    periods = np.clip(1 / summits.frequencies, *base.support())
    order = np.argsort(-(summits.values + base.logpdf(periods) + 2 * np.log(periods)))
    ranked = summits.frequencies[order[: 8 * most]]
    crowded = np.triu(np.abs(ranked - ranked[:, None]) < 0.5 / span, 1).any(axis=0)
    return ranked[~crowded][:most]


def with_relatives(frequencies: Array, leaders: int) -> Array:
    """A shape with two like halves, or one sharp feature, peaks at a multiple of its frequency."""
    relatives = np.outer(frequencies[:leaders], RELATIVES).ravel()
    return np.concatenate([frequencies, relatives, frequencies[leaders : 3 * leaders] / 2])


def windows(grid: Array, centres: Array, span: float) -> tuple[Array, Mask]:
    """Finer frequencies within half a cycle of each centre, and the grid points that they cover.

    The slowest frequencies are always among them: there the groups' offsets matter.
    """
    step = grid[1] - grid[0]
    reach = int(min(np.ceil(0.5 / (span * step)), len(grid)))
    inside = centres[(centres >= grid[0] - step) & (centres <= grid[-1] + step)]
    nearest = np.rint((inside - grid[0]) / step).astype(np.int64)
    covered = grid < _SLOW_CYCLES / span
    covered[np.clip(nearest[:, None] + np.arange(-reach, reach + 1), 0, len(grid) - 1)] = True
    offsets = ((np.arange(FINER) + 0.5) / FINER - 0.5) * step
    frequencies = np.clip((grid[covered, None] + offsets).ravel(), grid[0], grid[-1])
    if grid[0] < 2 * step:
        frequencies = np.append(frequencies, np.geomspace(grid[0], min(2 * step, grid[-1]), 24))
    return np.unique(frequencies), covered


def outside(curve: Curve, grid: Array, covered: Mask) -> Curve:
    if curve.frequencies is grid:
        return curve.take(~covered)
    nearest = np.rint((curve.frequencies - grid[0]) / (grid[1] - grid[0])).astype(np.int64)
    return curve.take(~covered[nearest])
