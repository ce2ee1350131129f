"""Warns where a posterior strains against its prior, or has a shape that an interval hides."""

import numpy as np
from scipy.special import ndtri

from priorsmith.arrays import Array, Integers, Mask
from priorsmith.inference.stage import Stage
from priorsmith.priors.base import Prior
from priorsmith.priors.reuse import before_data
from priorsmith.regression.assign import plain
from priorsmith.regression.structure import Structure
from priorsmith.sampling.draws import Draws, resample_rows

_SAMPLE = 2000
_PERCENTILES = np.arange(_SAMPLE // 200, _SAMPLE, _SAMPLE // 100)
# Data drawn from the prior pass this once in a thousand times.
_CONFLICT_SCORE = 3.3
_THIN_DENSITY = np.log(0.1)
_NEAR_BOUND = 0.1
_VALLEY_DEPTH = 8
_FROM_ZERO = ("jitter", "amplitude", "noise_amplitude", "eccentricity")
_SHAPES = ("harmonics", "falloff", "flexibility", "asymmetry", "width")


def prior_warnings(stage: Stage, in_top_mode: Mask, detected: bool) -> list[str]:
    solution, guided = stage.solution, stage.guidance.period_link
    if not solution.usable:
        return []
    structure, draws = solution.problem.structure, solution.draws(0)
    periods = {*structure.periods, *([guided[0]] if guided else [])}
    everywhere, in_top = _even_rows(draws.weights), _even_rows(draws.weights * in_top_mode)
    warnings = []
    for name, prior in solution.problem.priors.items():
        if not isinstance(prior, Prior):
            continue
        prior = before_data(prior, stage.request.data.fingerprint)
        if _is_exempt(structure, name, prior):
            continue
        values = _percentiles(draws, name, everywhere)
        levels = prior.cdf(values)
        if (side := _piled_side(levels)) is not None:
            if name not in periods and not _is_natural(structure, name, prior, side):
                warnings.append(_pile_notice(name, prior.support()[side]))
                continue
            if np.isfinite(prior.support()[side]):
                continue
        if name not in stage.improper and _conflicts(prior, values, levels):
            warnings.append(_conflict_notice(name, prior, values[50]))
        of_signal = bool(structure.periods) and name in structure.signal_names
        if name not in periods and (detected or not of_signal):
            warnings += _mode_notices(
                name, _percentiles(draws, name, in_top) if of_signal else values
            )
    return warnings


def _even_rows(weights: Array) -> Integers:
    return resample_rows(weights, _SAMPLE, np.random.default_rng(0))


def _percentiles(draws: Draws, name: str, rows: Integers) -> Array:
    """At 0.5%, 1.5% and so on."""
    return np.sort(draws[name][rows])[_PERCENTILES]


def _is_exempt(structure: Structure, name: str, prior: Prior) -> bool:
    is_shape = name.startswith("noise_") or bool(structure.periods and plain(name) in _SHAPES)
    return name in structure.angles or (is_shape and prior.origin == "default")


def _is_natural(structure: Structure, name: str, prior: Prior, side: int) -> bool:
    """Whether no prior could reach further on this side."""
    assert structure.signal
    bound = prior.support()[side]
    limit = structure.signal.domains.get(plain(name), (-np.inf, np.inf))[side]
    at_zero = not side and plain(name) in _FROM_ZERO and (bound == 0 or prior.origin == "default")
    return at_zero or bound == limit or not np.isfinite(bound)


def _piled_side(levels: Array) -> int | None:
    """The end of the prior, 0 or 1, that holds the posterior and towards which it keeps rising."""
    for side, beyond in enumerate((levels, 1 - levels[::-1])):
        nearest, middle, furthest = beyond[[10, 50, 90]]
        # A normal cut at its peak has ratios of 2.5 and 5.2, and one cut further out has more.
        if 2.6 * middle <= furthest < _NEAR_BOUND and middle >= 4 * nearest:
            return side
    return None


def _conflicts(prior: Prior, values: Array, levels: Array) -> bool:
    """Where the prior is a standard normal, the posterior's mean varies by 1 - its variance."""
    scores = ndtri(np.clip(levels, 1e-15, 1 - 1e-15))
    if abs(scores.mean()) < _CONFLICT_SCORE * np.sqrt(max(1 - scores.var(), 0.1)):
        return False
    # A small value under a wide flat prior is in its tail too, but at no odds with it.
    here, typical = prior.logpdf([values[50], prior.median()])
    return bool(here - typical < _THIN_DENSITY)


def _mode_notices(name: str, values: Array) -> list[str]:
    """Looks for 2% of the mass spread far thinner than some 4% on either side of it."""
    if values[0] == values[-1]:
        return []
    thin, dense = (values[2:] - values[:-2]) / 2, (values[4:] - values[:-4]) / 4
    below, above = np.minimum.accumulate(dense), np.minimum.accumulate(dense[::-1])[::-1]
    starts = np.arange(4, len(values) - 6)
    depths = thin[starts] / np.maximum(below[starts - 4], above[starts + 2]).clip(1e-300)
    if depths.max() < _VALLEY_DEPTH:
        return []
    start = int(starts[depths.argmax()])
    cut = start + 1 + int(np.diff(values[start : start + 3]).argmax())
    return [
        f"The posterior of {name} has separate modes, which its median and interval hide: about "
        f"{cut}% near {np.median(values[:cut]):.4g} and the rest near "
        f"{np.median(values[cut:]):.4g}. Look at its draws, or give a prior that picks one."
    ]


def _pile_notice(name: str, bound: float) -> str:
    return (
        f"The posterior of {name} is piled at its prior's bound ({bound:g}). "
        "The data favour values beyond it: widen the prior."
    )


def _conflict_notice(name: str, prior: Prior, median: float) -> str:
    low, high = prior.interval()
    return (
        f"The data conflict with the prior on {name}: the posterior is near {median:.4g}, and 90% "
        f"of the prior lies from {low:.4g} to {high:.4g}. Check the prior, or try a wider one."
    )
