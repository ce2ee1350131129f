"""Samples a posterior under an improper prior, through a very wide proper one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior
from priorsmith.priors.standard import Distribution, Truncated
from priorsmith.regression.assign import lookup
from priorsmith.regression.series import Series
from priorsmith.regression.signal import Values
from priorsmith.regression.solution import Solution
from priorsmith.regression.structure import Structure

_DECADES_PER_SIGMA = 2.0
_FAR_TAIL = 1e-4
_WIDEST_SEARCH = 1e16
_STEP = 1e-6
# Effects this nearly parallel make a ridge that the sampler cannot follow through the stand-in.
_PARALLEL = 3e-3


def improper_priors(structure: Structure, given: Mapping[str, Any]) -> dict[str, Prior]:
    priors = {name: lookup(given, name) for name in structure.defaults}
    return {name: p for name, p in priors.items() if isinstance(p, Prior) and not p.proper}


def stand_in(structure: Structure, name: str, prior: Prior) -> Prior:
    """About the size that the default prior suggests, and many decades either side."""
    if name in structure.periods:
        raise _refusal(name, "the likelihood does not vanish for very long or short periods")
    default, (low, high) = structure.defaults[name], prior.support()
    if isinstance(default, Prior):
        centre, sizes = default.median(), np.ptp([default.interval(0.5)], axis=1)
    else:
        centre, sizes = 0.0, _plausible_sizes(structure.series)
    if sizes.max() > _WIDEST_SEARCH * sizes.min():
        raise InputError(
            f"With an improper prior and data in these units, {name} could have too many sizes to "
            "search. Give it bounds, or use units in which x and y are nearer to 1."
        )
    size = float(np.sqrt(sizes.min() * sizes.max()))
    spread = float(max(_DECADES_PER_SIGMA * np.log(10), np.log(sizes.max() / size) / 2))
    if np.isfinite(low) and high == np.inf:
        return Distribution(stats.lognorm, (spread, low, size))
    wide = Distribution(stats.johnsonsu, (0.0, 1 / spread, float(np.clip(centre, low, high)), size))
    return wide if (low, high) == (-np.inf, np.inf) else Truncated(wide, low, high)


def _plausible_sizes(series: Series) -> Array:
    """A user's parameter may have the units of x, of y, of a rate or a slope, or none."""
    return np.outer([1, series.scales.scatter], [1, series.span, 1 / series.span])


def log_ratio(improper: Mapping[str, Prior], sampled: Mapping[str, Any], values: Values) -> Array:
    below = np.sum([sampled[name].logpdf(values[name]) for name in improper], axis=0)
    above = np.sum([prior.logpdf(values[name]) for name, prior in improper.items()], axis=0)
    return np.where(np.isfinite(below), above, -np.inf) - np.nan_to_num(below, neginf=0)


def check_proper(improper: Mapping[str, Prior], solution: Solution) -> None:
    sampled: Mapping[str, Any] = solution.problem.priors
    draws = solution.draws()
    if len(improper) > 1 and len(tied := _on_a_ridge(list(improper), solution)) > 1:
        raise InputError(
            f"The data can hardly tell {' from '.join(tied)}, so their improper priors may leave "
            "an improper posterior. Give them bounds; or, if x is far from zero, centre it."
        )
    for name in improper:
        levels = sampled[name].cdf(draws[name])
        if draws.weights @ (np.minimum(levels, 1 - levels) < _FAR_TAIL) > 0.01:
            raise _refusal(name, "its mass runs off to the end of the prior's range")


def _on_a_ridge(names: list[str], solution: Solution) -> list[str]:
    """Parameters whose effects on the curve can cancel. A sampler stops partway along such a ridge,
    and so never reaches the end of the range."""
    draws, structure = solution.draws(), solution.problem.structure
    row = [int(draws.weights.argmax())]
    values = {name: np.repeat(draws[name][row], 2) for name in draws}
    coefficients, difference = solution.coefficients[row * 2], np.array([1.0, -1.0])
    effects = {}
    for name in names:
        nudged = values | {name: values[name] * (1 + _STEP * difference)}
        if (effect := np.add(*structure.means(nudged, coefficients, difference))).any():
            effects[name] = effect / np.linalg.norm(effect)
    if len(effects) < 2:
        return []
    _, sizes, directions = np.linalg.svd(np.column_stack([*effects.values()]), full_matrices=False)
    shares = np.abs(directions[sizes < _PARALLEL]).sum(axis=0)
    return [name for name, share in zip(effects, shares, strict=True) if share > 1e-3]


def _refusal(name: str, reason: str) -> InputError:
    return InputError(
        f"The improper prior on {name} leaves an improper posterior: {reason}. Give it bounds."
    )
