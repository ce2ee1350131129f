"""Finds a period whose shape is too sharp for the harmonics, as that of a very eccentric orbit is.

The GP then prefers a fraction of the period, and leaves much to the noise, or a multiple, at which
the sharp part is seen only once. Folded at the true period, the data take many small steps and a
few leaps, and only the points in the leaps are beyond the GP.
"""

from dataclasses import replace

import numpy as np

from priorsmith.arrays import Array, Integers
from priorsmith.priors.base import Prior
from priorsmith.regression import adapt, climbs
from priorsmith.regression.estimate import Estimate
from priorsmith.regression.noise import StandardNoise
from priorsmith.regression.series import Series
from priorsmith.regression.wild import MOST_WILD, by_data_row

_MULTIPLES, _FRACTIONS = np.arange(1, 13), np.arange(2, 6)
_DRIFTS = np.linspace(-0.15, 0.15, 13)  # in cycles over the span
_SLOPES = np.geomspace(0.3, 30, 6)  # in scatters a cycle
_CLEARLY = 10.0  # in log likelihood; about the log of the periods that a scan tells apart
_DECISIVELY = 30.0
_POOR = 0.2  # the share of the scatter that a poor account leaves
# More points hold many passages, and then no fraction of the period fits.
_MOST_POINTS = 1000


def sharper(best: Estimate, frequencies: Array, base: Prior) -> Estimate | None:
    """The GP at a fraction of the best period or a multiple of these, if that is better."""
    series, noise = best.problem.structure.series, best.problem.structure.noise
    if not (isinstance(noise, StandardNoise) and noise.adapts) or len(series) > _MOST_POINTS:
        return None
    gains = noise.gains(series, best.row)[0, series.group]
    values, errors = (best.residuals + best.signal) / gains, np.sqrt(series.variance) / gains
    own, unfolded = 1 / best.values["period"], 0.5 / series.span
    tried = own * _FRACTIONS
    if _is_poor(best):
        near = frequencies[:, None] + _DRIFTS / series.span
        tried = np.append(tried, near[..., None] / _MULTIPLES)
    tried = tried[tried * series.span > 2]
    tried = tried[base.pdf(1 / tried) > 0]
    *walks, at_own, in_time = _log_walk(series, values, errors, np.append(tried, [own, unfolded]))
    if max(walks, default=-np.inf) < max(at_own, in_time, best.score) + _CLEARLY:
        return None
    found = _without_leap(best, noise, values, tried[np.argmax(walks)])
    # A walk that is far ahead settles the period, even if the GP suits neither.
    return found if max(found.score, max(walks) - _DECISIVELY) > best.score else None


def _is_poor(best: Estimate) -> bool:
    series = best.problem.structure.series
    left = best.residuals.var() - series.variance.mean()
    return left > max((_POOR * series.scales.scatter) ** 2, 3 * series.variance.mean())


def _log_walk(series: Series, values: Array, errors: Array, frequencies: Array) -> Array:
    """The log likelihood of a walk through the phases whose steps are Cauchy."""
    phases = np.outer(frequencies, series.times - series.times[0]) % 1
    order = np.argsort(phases, axis=1)
    gaps = np.diff(np.take_along_axis(phases, order, axis=1))
    squares, unit = np.diff(values[order]) ** 2, values.std()
    floor = np.hypot(errors[order[:, 1:]], errors[order[:, :-1]]) + 0.01 * unit
    widths = (floor + slope * unit * gaps for slope in _SLOPES)
    densities = (width / (np.pi * (width**2 + squares)) for width in widths)
    return np.max([np.log(density).sum(axis=1) for density in densities], axis=0)


def _without_leap(
    best: Estimate, noise: StandardNoise, values: Array, frequency: float
) -> Estimate:
    """The GP with as many points around the largest step distrusted as the evidence likes."""
    series = best.problem.structure.series
    nearest = _by_distance_from_leap(series, values, frequency)
    guess = dict.fromkeys(series.per_group("jitter"), 0.1 * series.scales.scatter)
    guess |= {"period": 1 / frequency, "amplitude": series.scales.scatter, "length_scale": 0.3}

    def distrusting(rows: Integers, deviations: Array) -> Estimate:
        wild = by_data_row(series, rows, deviations[rows] ** 2 + series.scales.scatter**2 / 4)
        problem = best.problem.with_noise(replace(noise, red=False, wild=wild))
        return Estimate(problem, climbs.near(problem, {**best.values, **guess}))

    counts = np.unique(np.geomspace(1, max(MOST_WILD * len(series), 1), 6).astype(int))
    trials = [distrusting(nearest[:count], values - np.median(values)) for count in counts]
    return adapt.settle(max(trials, key=lambda trial: trial.score))


def _by_distance_from_leap(series: Series, values: Array, frequency: float) -> Integers:
    turns = np.exp(2j * np.pi * frequency * series.times)
    order = np.argsort(np.angle(turns))
    leap = np.abs(values[order] - np.roll(values[order], 1)).argmax()
    ends = order[[leap - 1, leap]]
    peak = ends[np.abs(values[ends] - np.median(values)).argmax()]
    return np.argsort(np.abs(np.angle(turns / turns[peak])))
