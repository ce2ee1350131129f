"""Joint priors whose margins are tied by a normal copula, and mixtures of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from scipy.special import ndtr, ndtri

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior
from priorsmith.priors.cells import cells
from priorsmith.priors.joint import JointPrior
from priorsmith.priors.tabulated import Tabulated, blended
from priorsmith.sampling.weights import log_sum

# Each margin of each piece passes over the points, so they should stay in the cache.
_POINTS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class Copula:
    """Parameters with these `margins`, whose normal scores have this `correlation`."""

    margins: tuple[Prior, ...]
    correlation: Array

    def __post_init__(self) -> None:
        size = len(self.margins)
        if self._factor.shape != (size, size) or not np.allclose((self._factor**2).sum(axis=1), 1):
            raise InputError("A copula needs a correlation matrix with a row for each margin.")

    @cached_property
    def _factor(self) -> Array:
        return np.asarray(np.linalg.cholesky(self.correlation), dtype=float)

    def logpdf(self, x: Array) -> Array:
        pairs = list(zip(self.margins, np.ascontiguousarray(x.T), strict=True))
        scores = np.array([_scores(margin, column) for margin, column in pairs])
        excess = np.linalg.inv(self.correlation) - np.eye(len(pairs))
        tie = -np.einsum("in,in->n", scores, excess @ scores) / 2
        alone = sum(margin.logpdf(column) for margin, column in pairs)
        return alone + tie - np.log(np.diag(self._factor)).sum()

    def transform(self, u: Array) -> Array:
        levels = off_the_ends(ndtr(self._factor @ ndtri(off_the_ends(u.T))))
        return np.column_stack([m.ppf(row) for m, row in zip(self.margins, levels, strict=True)])


@dataclass(frozen=True, eq=False, repr=False)
class Copulas(JointPrior):
    """A mixture of `pieces`. If there are several, their margins are tables."""

    shares: Array
    pieces: tuple[Copula, ...]

    def __post_init__(self) -> None:
        shares = self.shares
        if len(shares) != len(self.pieces) or shares.min() <= 0 or not np.isclose(shares.sum(), 1):
            raise InputError("Each piece needs a positive share, and the shares must sum to one.")

    def describe(self) -> str:
        if len(self.pieces) > 1:
            return f"joint density in {len(self.pieces)} pieces"
        pairs = self.pieces[0].correlation[np.triu_indices(len(self.names), 1)]
        return f"joint density, strongest correlation {max(pairs, key=abs, default=0):.2f}"

    def _logpdf(self, x: Array) -> Array:
        log_shares, batches = np.log(self.shares)[:, None], len(x) // _POINTS_AT_ONCE + 1
        return np.concatenate(
            [
                log_sum(log_shares + [piece.logpdf(batch) for piece in self.pieces])
                for batch in np.array_split(x, batches)
            ]
        )

    def _transform(self, u: Array) -> Array:
        """The first coordinate picks a piece, and is then stretched to serve within it."""
        starts = np.cumsum(self.shares) - self.shares
        chosen, x = cells(starts[1:], u[:, 0]), np.empty_like(u)
        for k in np.flatnonzero(np.bincount(chosen)):
            rows = np.flatnonzero(chosen == k)
            within = u[rows]
            within[:, 0] = (within[:, 0] - starts[k]) / self.shares[k]
            x[rows] = self.pieces[k].transform(within)
        return x

    def _marginal(self, axis: int) -> Prior:
        parts = [piece.margins[axis] for piece in self.pieces]
        return parts[0] if len(parts) == 1 else blended(self.shares, cast(list[Tabulated], parts))


def off_the_ends(levels: Array) -> Array:
    """So that each has a finite normal score."""
    return np.clip(levels, 1e-300, 1 - 2**-53)


def _scores(margin: Prior, x: Array) -> Array:
    levels = margin.cdf(x)
    scores, upper = ndtri(off_the_ends(levels)), levels > 1 - 1e-7
    scores[upper] = -ndtri(off_the_ends(margin.sf(x[upper])))
    return scores
