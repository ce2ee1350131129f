"""A beta distribution's cdf and quantiles for long arrays, where SciPy's are slow."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import betainc, betaincinv, expit, logit, ndtr, ndtri

from priorsmith.arrays import Array

#: From this many values on, the table repays its cost.
WORTHWHILE = 50_000
_SCORES = np.linspace(-5, 5, 2001)


def beta_cdf(a: float, b: float, x: Array) -> Array:
    levels = ndtr(_between(_logits(a, b), _SCORES, logit(x)))
    return _completed(levels, x, lambda rest: betainc(a, b, rest))


def beta_ppf(a: float, b: float, u: Array) -> Array:
    x = expit(_between(_SCORES, _logits(a, b), ndtri(u)))
    return _completed(x, u, lambda rest: betaincinv(a, b, rest))


def _logits(a: float, b: float) -> Array:
    """Of the quantiles. Against their normal scores they are nearly a straight line."""
    with np.errstate(divide="ignore"):
        return np.log(betaincinv(a, b, ndtr(_SCORES))) - np.log(betaincinv(b, a, ndtr(-_SCORES)))


def _between(known: Array, values: Array, at: Array) -> Array:
    """NaN outside the table, and everywhere if shapes near zero make a quantile underflow."""
    if not np.abs([known, values]).max() < 700:
        return np.full(at.shape, np.nan)
    return CubicSpline(known, values, extrapolate=False)(at)


def _completed(results: Array, given: Array, exact: Callable[[Array], Array]) -> Array:
    missing = np.isnan(results)
    results[missing] = exact(given[missing])
    return results
