"""The map of the periodic GP's likelihood over all periods.

A cheap pass covers every frequency. Its peaks are then resolved with more harmonics, and the best
of those once more, at full depth and with the noise that the best one leaves.
"""

from dataclasses import dataclass, replace

import numpy as np

from priorsmith.arrays import Array, Mask
from priorsmith.compute import progress
from priorsmith.errors import InputError
from priorsmith.gp.folding import sharper
from priorsmith.gp.harmonic import LENGTH_SCALE, PeriodicProcess
from priorsmith.gp.passes import Passes
from priorsmith.gp.zoom import Curve, cells
from priorsmith.priors.base import Prior
from priorsmith.priors.reweighted import Reweighted
from priorsmith.regression import adapt, climbs, wild
from priorsmith.regression.assign import assign
from priorsmith.regression.estimate import Estimate
from priorsmith.regression.hints import RELATIVES
from priorsmith.regression.noise import StandardNoise
from priorsmith.regression.null import first_estimate, null_problem
from priorsmith.regression.problem import Problem
from priorsmith.regression.series import Series
from priorsmith.regression.structure import Structure

OVERSAMPLING = 8
MOST_FREQUENCIES = 40_000_000
_CLEARLY = np.log(100)
_FINER = 4
_CANDIDATES = 48
_FINALISTS = 8
_SUMMIT_HARMONICS = 20
_MANY_POINTS = 2000
_SLOW_CYCLES = 2.0
# Denser data put many points in each eclipse, and then no point looks wild beside its neighbours.
_MOST_FOLDED = 20_000


@dataclass(frozen=True, eq=False)
class PeriodMap:
    """`posterior` is the base prior times the Bayes factor of each period.

    `peaks` are frequencies within `bounds`, best first, and `best` is the GP at the first. `null`
    is the best account of the data with no signal, and `trusting` one with plain noise.
    """

    series: Series
    posterior: Reweighted
    peaks: Array
    bounds: tuple[float, float]
    best: Estimate
    null: Estimate
    trusting: Estimate
    #: Whether a period beyond the range explains the data far better than any within it.
    is_slower: bool
    #: The same, at least before red noise has taken up the slow variation.
    drifts: bool


@dataclass(frozen=True, eq=False)
class _Survey:
    """The first two passes, under the noise of one null."""

    passes: Passes
    coarse: Curve
    rough: Curve
    covered: Mask
    finalists: Array
    best: Estimate


def scan(
    series: Series,
    base: Prior,
    noise: StandardNoise,
    length_scale: Prior | float = LENGTH_SCALE,
    oversampling: int = OVERSAMPLING,
    known: tuple[float, ...] = (),
) -> PeriodMap:
    """`known` frequencies are resolved whatever the first pass makes of them."""
    grid, span = _grid(series, base, oversampling), series.span
    step = (grid[1] - grid[0]) / _FINER
    process = Structure(series, noise.plain(), PeriodicProcess(_SUMMIT_HARMONICS), 1)
    priors = assign(process, {"period": base, "length_scale": length_scale})
    problem = Problem(process, priors, keep_coefficients=False)
    nulls = _nulls(process)

    progress.report(f"scanning {len(grid):,} frequencies")
    views = [Passes.at(null) for null in nulls]
    sweeps = [passes.everywhere(grid) for passes in views]
    # With many points, a chance peak is no rival to a true one, and each costs more to resolve.
    share = min(1.0, max(_MANY_POINTS / len(series), 1 / 6))
    candidates = [_ranked_peaks(coarse, base, span, int(share * _CANDIDATES)) for coarse in sweeps]
    progress.report("resolving the peaks")
    surveys = []
    for null, passes, coarse, own in zip(nulls, views, sweeps, candidates, strict=True):
        centres = [_with_relatives(own, 2), *(other[: len(other) // 4] for other in candidates)]
        frequencies, covered = _windows(grid, np.concatenate(centres), span)
        rough = passes.resolved(passes.nodes(length_scale, 3, 4, 10), frequencies, step, rise=2.0)
        # The first pass is approximate: what it left unresolved must not outrank what was resolved.
        coarse = coarse._replace(values=np.minimum(coarse.values, rough.values.max()))
        finalists = _ranked_peaks(rough, base, span, max(2, int(share * _FINALISTS)))
        surveys.append(
            _Survey(
                passes,
                coarse,
                rough,
                covered,
                finalists,
                _summit(problem, null, finalists[0], rough.values.max() - passes.no_signal),
            )
        )
    if noise.trusted is None and (eclipse := _eclipse(nulls[0], surveys[-1], base)):
        frequency, trusted = eclipse
        return scan(
            series, base, replace(noise, trusted=trusted), length_scale, oversampling, (frequency,)
        )
    surveys.sort(key=lambda survey: -survey.best.score)
    best = surveys[0].best
    if found := sharper(best, np.concatenate([s.finalists[:2] for s in surveys]), base):
        best, known = found, (1 / found.values["period"], *known)
    passes = Passes.at(best)
    # The rest of the map must be on the same footing as the peaks.
    is_red = bool(passes.noise.red_amplitude[0])
    main = min(surveys, key=lambda survey: bool(survey.passes.noise.red_amplitude[0]) != is_red)

    centres = [
        _with_relatives(surveys[0].finalists, 1),
        *(s.finalists[: 1 + int(2 * share)] for s in surveys),
    ]
    centres.append(_with_relatives(np.array(known), 1))
    frequencies, covered = _windows(grid, np.concatenate(centres), span)
    nodes = passes.nodes(length_scale, 6, 9, 4 * max(1 / passes.level, 1))
    fine = passes.resolved(nodes, frequencies, step, rise=0.3)
    # Away from the peaks the best one's noise is a bad account, and the null's is still on offer.
    floor = np.minimum(np.interp(fine.frequencies, *main.coarse), fine.values.max() - 10) - 3
    fine = fine._replace(values=np.maximum(fine.values, floor))
    resolved = _outside(main.rough, grid, covered).merged(fine)
    curve = _outside(main.coarse, grid, main.covered | covered).merged(resolved)
    posterior = cells(
        curve._replace(values=curve.values - main.passes.no_signal), base, fine.frequencies
    )
    if 1 / grid[-1] > 1.000001 * base.support()[0]:
        # Periods too short to scan are taken to explain nothing.
        cuts = np.insert(posterior.cuts, 0, 1 / grid[-1])
        posterior = Reweighted(base, cuts, np.insert(posterior.log_factors, 0, 0))
    peaks = _ranked_peaks(resolved, base, span, int(share * _CANDIDATES))
    slower = np.array([survey.passes.slower(grid[0], span) for survey in surveys])
    within = np.array([survey.rough.values.max() for survey in surveys])
    is_slower, drifts = slower.max() > within.max() + _CLEARLY, (slower > within + _CLEARLY).any()
    bounds = grid[0], grid[-1]
    return PeriodMap(
        series, posterior, peaks, bounds, best, nulls[0], nulls[-1], is_slower, bool(drifts)
    )


def _grid(series: Series, base: Prior, oversampling: int) -> Array:
    shortest, longest = _scanned_range(series, base)
    count = int((1 / shortest - 1 / longest) * oversampling * series.span) + 2
    if count > MOST_FREQUENCIES:
        raise InputError(
            f"Periods down to {shortest:g} over a span of {series.span:g} need a grid of "
            f"{count:,} frequencies, and the limit is {MOST_FREQUENCIES:,}. Check that the period "
            "range is in the units of the times, or raise its lower end."
        )
    return np.linspace(1 / longest, 1 / shortest, max(count, 32))


def _nulls(process: Structure) -> list[Estimate]:
    """The best null and, as that may take the signal for noise, a trusting one."""
    plain = first_estimate(null_problem(process, {}))
    settled = adapt.settle(plain)
    noise = settled.problem.structure.noise
    assert isinstance(noise, StandardNoise)
    trusting = replace(noise.plain(), wild=wild.isolated(settled, noise))
    if trusting.matches(noise):
        return [settled]
    return [settled, plain if trusting.wild is None else adapt.under(plain, trusting, {})]


def _scanned_range(series: Series, base: Prior) -> tuple[float, float]:
    """The base's support, or nearly all of its mass if that reaches zero or infinity."""
    (low, high), (default_low, _) = base.support(), series.scales.period_range
    least, median, most = base.ppf([1e-9, 0.5, 1 - 1e-9])
    shortest = low if low > 0 else max(least, min(default_low, median / 10))
    return shortest, high if high < np.inf else most


def _eclipse(null: Estimate, trusting: _Survey, base: Prior) -> tuple[float, Mask] | None:
    """A narrow eclipse shows as much at every harmonic, so each peak's fractions are tried too."""
    series, noise = null.problem.structure.series, null.problem.structure.noise
    if not isinstance(noise, StandardNoise) or noise.wild is None or len(series) > _MOST_FOLDED:
        return None
    peaks = _ranked_peaks(trusting.rough, base, series.span, _CANDIDATES)
    tried = np.append(peaks, np.outer(peaks[:16], 1 / np.arange(2, 13)))
    tried = tried[base.pdf(1 / tried) > 0]
    return wild.in_eclipse(series, noise, tried) if len(tried) else None


def _summit(
    problem: Problem, null: Estimate, frequency: float, log_bayes_factor: float
) -> Estimate:
    problem, scales = (
        problem.with_noise(null.problem.structure.noise),
        problem.structure.series.scales,
    )
    guess = {**null.values, "period": 1 / frequency, "amplitude": scales.scatter, "length_scale": 1}
    # The Bayes factor says about how much of the scatter the signal takes.
    series = problem.structure.series
    left = np.exp(-max(log_bayes_factor, 0) / len(series))
    guess |= {name: left * null.values[name] for name in series.per_group("jitter")}
    guess["amplitude"] *= np.sqrt(1 - left**2 + 4 / len(series))
    return adapt.settle(Estimate(problem, climbs.near(problem, guess)))


def _ranked_peaks(curve: Curve, base: Prior, span: float, most: int) -> Array:
    """The frequencies of the heaviest peaks, half a cycle apart or more."""
    summits = curve.take(curve.summits())
    if len(summits.values) > 400 * most:
        summits = summits.take(np.argpartition(summits.values, -400 * most)[-400 * most :])
    periods = np.clip(1 / summits.frequencies, *base.support())
    order = np.argsort(-(summits.values + base.logpdf(periods) + 2 * np.log(periods)))
    ranked = summits.frequencies[order[: 8 * most]]
    crowded = np.triu(np.abs(ranked - ranked[:, None]) < 0.5 / span, 1).any(axis=0)
    return ranked[~crowded][:most]


def _with_relatives(frequencies: Array, leaders: int) -> Array:
    """A shape with two like halves, or one sharp feature, peaks at a multiple of its frequency."""
    relatives = np.outer(frequencies[:leaders], RELATIVES).ravel()
    return np.concatenate([frequencies, relatives, frequencies[leaders : 3 * leaders] / 2])


def _windows(grid: Array, centres: Array, span: float) -> tuple[Array, Mask]:
    """Finer frequencies within half a cycle of each centre, and the grid points that they cover.

    The slowest frequencies are always among them: there the groups' offsets matter.
    """
    step = grid[1] - grid[0]
    reach = int(min(np.ceil(0.5 / (span * step)), len(grid)))
    inside = centres[(centres >= grid[0] - step) & (centres <= grid[-1] + step)]
    nearest = np.rint((inside - grid[0]) / step).astype(np.int64)
    covered = grid < _SLOW_CYCLES / span
    covered[np.clip(nearest[:, None] + np.arange(-reach, reach + 1), 0, len(grid) - 1)] = True
    offsets = ((np.arange(_FINER) + 0.5) / _FINER - 0.5) * step
    frequencies = np.clip((grid[covered, None] + offsets).ravel(), grid[0], grid[-1])
    if grid[0] < 2 * step:
        frequencies = np.append(frequencies, np.geomspace(grid[0], min(2 * step, grid[-1]), 24))
    return np.unique(frequencies), covered


def _outside(curve: Curve, grid: Array, covered: Mask) -> Curve:
    if curve.frequencies is grid:
        return curve.take(~covered)
    nearest = np.rint((curve.frequencies - grid[0]) / (grid[1] - grid[0])).astype(np.int64)
    return curve.take(~covered[nearest])
