"""Joint priors in closed form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import betaincinv, gammaln, ndtri, xlogy

from priorsmith.arrays import Array
from priorsmith.priors.base import Prior
from priorsmith.priors.joint import JointPrior
from priorsmith.priors.standard import Distribution


@dataclass(frozen=True, eq=False, repr=False)
class NormalInverseGamma(JointPrior):
    """s is inverse-gamma and comes last. Given s, the rest are N(mean, s × tightness)."""

    mean: Array
    tightness: Array
    shape: float
    scale: float

    @cached_property
    def _factor(self) -> Array:
        return np.asarray(np.linalg.cholesky(self.tightness), dtype=float)

    def describe(self) -> str:
        return f"normal-inverse-gamma, shape {self.shape:.6g}, scale {self.scale:.6g}"

    def _logpdf(self, x: Array) -> Array:
        s = np.where(x[:, -1] > 0, x[:, -1], 1)
        z = np.linalg.solve(self._factor, (x[:, :-1] - self.mean).T)
        normal = -((z * z).sum(axis=0) / s + len(z) * np.log(2 * np.pi * s)) / 2
        return (
            self._marginal(len(z)).logpdf(x[:, -1]) + normal - np.log(self._factor.diagonal()).sum()
        )

    def _transform(self, u: Array) -> Array:
        s = self._marginal(len(self.mean)).ppf(u[:, -1])
        spread = np.sqrt(s)[:, None] * (ndtri(u[:, :-1]) @ self._factor.T)
        return np.column_stack([self.mean + spread, s])

    def _marginal(self, axis: int) -> Prior:
        if axis == len(self.mean):
            family, arguments = stats.invgamma, (self.shape, 0.0, self.scale)
        else:
            width = float(np.sqrt(self.tightness[axis, axis] * self.scale / self.shape))
            family, arguments = stats.t, (2 * self.shape, float(self.mean[axis]), width)
        return Distribution(family, arguments, role=self.role, origin=self.origin)


@dataclass(frozen=True, eq=False, repr=False)
class Dirichlet(JointPrior):
    """On every probability but the `last`, which is one less their sum."""

    counts: Array
    last: str

    def describe(self) -> str:
        return f"Dirichlet({', '.join(f'{count:.6g}' for count in self.counts)})"

    def marginal(self, name: str) -> Prior:
        return self._marginal(-1) if name == self.last else super().marginal(name)

    def _logpdf(self, x: Array) -> Array:
        shares = np.column_stack([x, 1 - x.sum(axis=1)])
        logs = xlogy(self.counts - 1, np.abs(shares)).sum(axis=1) - log_beta(self.counts)
        return np.where((shares < 0).any(axis=1), -np.inf, logs)

    def _transform(self, u: Array) -> Array:
        """Each takes a beta share of what those before it left."""
        taken = betaincinv(self.counts[:-1], np.cumsum(self.counts[::-1])[-2::-1], u)
        return taken * np.cumprod(np.column_stack([np.ones(len(u)), 1 - taken[:, :-1]]), axis=1)

    def _marginal(self, axis: int) -> Prior:
        arguments = float(self.counts[axis]), float(np.delete(self.counts, axis).sum())
        return Distribution(stats.beta, arguments, role=self.role, origin=self.origin)


@dataclass(frozen=True, eq=False, repr=False)
class Independent(JointPrior):
    margins: tuple[Prior, ...]

    @property
    def proper(self) -> bool:
        return all(margin.proper for margin in self.margins)

    def describe(self) -> str:
        return "independent: " + "; ".join(margin.describe() for margin in self.margins)

    def _logpdf(self, x: Array) -> Array:
        return np.sum([m.logpdf(row) for m, row in zip(self.margins, x.T, strict=True)], axis=0)

    def _transform(self, u: Array) -> Array:
        return np.column_stack([m.ppf(row) for m, row in zip(self.margins, u.T, strict=True)])

    def _marginal(self, axis: int) -> Prior:
        return self.margins[axis]


def log_beta(counts: Array) -> float:
    return float(gammaln(counts).sum() - gammaln(counts.sum())) if counts.min() > 0 else np.inf
