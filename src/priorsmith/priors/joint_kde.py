"""A joint prior from draws: a smooth margin for each parameter, tied by normal copulas.

One copula holds a monotone relation. Draws with several modes or a bend are first cut into pieces.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, ndtri

from priorsmith.arrays import Array, Mask
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior
from priorsmith.priors.bounds import Bounds
from priorsmith.priors.copulas import Copula, Copulas, off_the_ends
from priorsmith.priors.kde import kde
from priorsmith.priors.tabulated import Tabulated
from priorsmith.sampling.checks import checked_numbers, checked_weights
from priorsmith.sampling.draws import quantile
from priorsmith.sampling.weights import effective_size

_MOST_CUTS_DEEP = 4
_FEWEST_IN_A_PIECE = 25
_BINS = 12


def joint_kde(
    values: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    names: Sequence[str],
    bounds: Sequence[Bounds] | None = None,
    bandwidth: float = 1.0,
    margin: Callable[..., Prior] = kde,
) -> Copulas:
    """From draws of shape (n, d), with a pair of `bounds` for each. `margin` is called as `kde`."""
    points = checked_numbers(values, "draws")
    if points.ndim != 2 or not points.shape[1] == len(set(names)) == len(names):
        raise InputError(f"Draws of shape {points.shape} need one distinct name for each column.")
    points, position = np.unique(points, axis=0, return_inverse=True)
    masses = np.bincount(position.ravel(), checked_weights(weights, position.size)).astype(float)
    points, masses = points[masses > 0], masses[masses > 0]
    whole = tuple(
        margin(column, masses, bounds=pair, bandwidth=bandwidth)
        for column, pair in zip(points.T, bounds or [None] * len(names), strict=True)
    )
    parts = _pieces(points, masses, _MOST_CUTS_DEEP * isinstance(whole[0], Tabulated))

    def copula(x: Array, w: Array) -> Copula:
        margins = (
            margin(column, w, bounds=prior.support(), bandwidth=bandwidth)
            for column, prior in zip(x.T, whole, strict=True)
        )
        return Copula(whole if len(parts) == 1 else tuple(margins), _correlation(_ranks(x, w), w))

    shares, pieces = np.array([w.sum() for _, w in parts]), tuple(copula(*part) for part in parts)
    return Copulas(shares, pieces, names=tuple(names), origin="draws")


def _ranks(x: Array, weights: Array) -> Array:
    """Each draw's level in each margin, one row a parameter."""
    rows = []
    for column in x.T:
        position = np.unique(column, return_inverse=True)[1]
        masses = np.bincount(position, weights / weights.sum())
        rows.append((np.cumsum(masses) - masses / 2)[position])
    return off_the_ends(np.array(rows))


def _correlation(ranks: Array, weights: Array) -> Array:
    # The ridge leaves a density to parameters that are functions of one another.
    covariance = np.cov(ndtri(ranks), aweights=weights, ddof=0) + 1e-6 * np.eye(len(ranks))
    scale = np.sqrt(np.diag(covariance))
    return covariance / np.outer(scale, scale)


def _information(ranks: Array, weights: Array) -> float:
    """The mean log density of the draws' copula."""
    return float(-np.linalg.slogdet(_correlation(ranks, weights))[1] / 2)


def _pieces(x: Array, weights: Array, depth: int) -> list[tuple[Array, Array]]:
    side = _best_cut(x, weights / weights.sum()) if depth else None
    if side is None:
        return [(x, weights)]
    return [part for rows in (side, ~side) for part in _pieces(x[rows], weights[rows], depth - 1)]


def _best_cut(x: Array, weights: Array) -> Mask | None:
    """The cut across one axis that most raises the mean log density, if by more than chance."""
    ranks = _ranks(x, weights)
    whole, bins = _information(ranks, weights), (ranks * _BINS).astype(int)
    best, most = None, 0.02 + _BINS * len(ranks) / effective_size(weights)
    for axis, column in enumerate(x.T):
        for cut in _candidate_cuts(column, weights):
            side = column <= cut
            if not all(_can_stand_alone(x[rows], weights[rows]) for rows in (side, ~side)):
                continue
            gain = sum(_told_by(side, row, weights) for row in np.delete(bins, axis, 0)) - whole
            for w, part in ((weights[rows], x[rows]) for rows in (side, ~side)):
                gain += w.sum() * _information(_ranks(part, w), w)
            if gain > most:
                best, most = side, gain
    return best


def _candidate_cuts(column: Array, weights: Array) -> Array:
    """The quartiles, and the widest gaps away from the tails."""
    low, *quartiles, high = quantile(column, weights, [0.005, 0.25, 0.5, 0.75, 0.995])
    inner = np.sort(column[(column >= low) & (column <= high)])
    return np.r_[inner[np.argsort(np.diff(inner))[-2:]], quartiles]


def _can_stand_alone(x: Array, weights: Array) -> bool:
    merged = (np.bincount(np.unique(column, return_inverse=True)[1], weights) for column in x.T)
    return all(effective_size(masses.astype(float)) >= _FEWEST_IN_A_PIECE for masses in merged)


def _told_by(side: Mask, bins: Array, weights: Array) -> float:
    """The mutual information of the side of a cut and another parameter's bin."""
    table = np.bincount(2 * bins + side, weights, 2 * _BINS).reshape(_BINS, 2)
    return float(entr(table.sum(0)).sum() + entr(table.sum(1)).sum() - entr(table).sum())
