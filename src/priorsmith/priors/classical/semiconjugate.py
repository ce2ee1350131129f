"""Normal data, with a normal prior on the mean and an independent inverse-gamma on the variance.

Each is conjugate given the other, but together they are not.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import ndtr

from priorsmith.arrays import Array
from priorsmith.priors.base import Prior
from priorsmith.priors.classical.normalise import Density
from priorsmith.priors.joint import JointPrior
from priorsmith.priors.standard import Distribution
from priorsmith.sampling.checks import checked_numbers, finite, positive, whole

_WARM_UP = 200
_TAIL = 1e-9
_SCORES = np.linspace(-5.5, 5.5, 45)


@dataclass(frozen=True)
class SemiConjugate:
    """The mean is N(mean, tau), with tau a variance. The variance is inverse-gamma(shape, scale).

    The data are held as their number, their `average`, and their `squares` about it.
    """

    mean: float
    tau: float
    shape: float
    scale: float
    seen: int = field(default=0, kw_only=True)
    average: float = field(default=0.0, kw_only=True)
    squares: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        finite(mean=self.mean)
        positive(tau=self.tau, shape=self.shape, scale=self.scale)

    def update(self, y: ArrayLike) -> "SemiConjugate":
        if not (values := checked_numbers(y, "y", may_be_empty=True)).size:
            return self
        seen, gap = self.seen + values.size, float(values.mean()) - self.average
        added = values.size * (float(values.var()) + gap**2 * self.seen / seen)
        average = self.average + gap * (values.size / seen)
        return replace(self, seen=seen, average=average, squares=self.squares + added)

    def mean_given(self, variance: float) -> Prior:
        positive(variance=variance)
        return Distribution(stats.norm, self._normal(variance), **self._labels)

    def variance_given(self, mean: float) -> Prior:
        finite(mean=mean)
        arguments = self.shape + self.seen / 2, 0.0, self._scale_given(mean)
        return Distribution(stats.invgamma, arguments, **self._labels)

    def gibbs(self, draws: int = 20_000, *, seed: int = 0) -> dict[str, Array]:
        """One chain of each parameter, less its warm-up. The draws are correlated."""
        whole(1, draws=draws)
        whole(0, seed=seed)
        rng, steps = np.random.default_rng(seed), draws + _WARM_UP
        normals, gammas = rng.normal(size=steps), rng.gamma(self.shape + self.seen / 2, size=steps)
        chain, variance = [], self._variance.median()
        for normal, gamma in zip(normals.tolist(), gammas.tolist(), strict=True):
            centre, sd = self._normal(variance)
            mean = centre + sd * normal
            variance = self._scale_given(mean) / max(gamma, 1e-200)
            chain.append((mean, variance))
        return dict(zip(("mean", "variance"), np.array(chain[_WARM_UP:]).T, strict=True))

    def grid(self) -> JointPrior:
        """The joint posterior, tabulated."""
        variances = np.unique(self._variance.ppf(ndtr(_SCORES)))
        centres, sds = self._normal(variances[::11])
        means = np.unique(centres[:, None] + sds[:, None] * _SCORES[::4])
        bounds = tuple((float(axis[0]), float(axis[-1])) for axis in (means, variances))
        density = Density(self._log_joint, ("mean", "variance"), bounds, "grid", **self._labels)
        return cast(JointPrior, density.tabulated([means, variances])[0])

    @property
    def log_evidence(self) -> float:
        return self._over_variance[1]

    @property
    def _labels(self) -> dict[str, Any]:
        if not self.seen:
            return {"role": "informative", "origin": "semi-conjugate"}
        return {"role": "data-driven", "origin": f"semi-conjugate, updated by {self.seen} values"}

    def _normal(self, variance: Any) -> tuple[Any, Any]:
        """The mean's own mean and standard deviation."""
        spread = 1 / (1 / self.tau + self.seen / variance)
        return self.average + (self.mean - self.average) * spread / self.tau, spread**0.5

    def _scale_given(self, mean: Any) -> Any:
        return self.scale + (self.squares + self.seen * (mean - self.average) ** 2) / 2

    def _log_joint(self, points: Array) -> Array:
        """The prior times the likelihood."""
        mean, variance = points.T
        misfit = 2 * (self._scale_given(mean) - self.scale) / variance
        return (
            stats.norm.logpdf(mean, self.mean, np.sqrt(self.tau))
            + stats.invgamma.logpdf(variance, self.shape, scale=self.scale)
            - (self.seen * np.log(2 * np.pi * variance) + misfit) / 2
        )

    @cached_property
    def _over_variance(self) -> tuple[Prior | JointPrior, float]:
        """The mean integrates out: the joint over its conditional is the same at every mean."""

        def log_density(points: Array) -> Array:
            centre, sd = self._normal(points[:, 0])
            return self._log_joint(np.column_stack([centre, points])) - stats.norm.logpdf(0, 0, sd)

        # Two modes can lie far apart: about the data's scatter, and about their gap to the prior.
        shape = self.shape + self.seen / 2
        low = stats.invgamma.ppf(_TAIL, shape, scale=self._scale_given(self.average))
        wide = max(shape - 0.5, self.shape)
        high = min(stats.invgamma.isf(_TAIL, wide, scale=self._scale_given(self.mean)), 1e100)
        density = Density(log_density, ("variance",), ((low, high),), "posterior", **self._labels)
        return density.tabulated([np.geomspace(low, high, 1000)])

    @property
    def _variance(self) -> Prior:
        return cast(Prior, self._over_variance[0])
