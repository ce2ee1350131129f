"""Lets parameters that enter linearly be integrated out, whatever their priors.

Each is given a normal stand-in prior, drawn from the resulting conditional posterior, and then
reweighted from the stand-in to its own prior. That is exact, and leaves fewer axes to adapt.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from priorsmith.arrays import Array
from priorsmith.priors.base import Prior
from priorsmith.priors.standard import Uniform
from priorsmith.regression.space import from_normal
from priorsmith.sampling.weights import log_sum


@dataclass(frozen=True, eq=False)
class LinearTerm:
    """An offset or a slope."""

    prior: Prior

    @cached_property
    def stand_in(self) -> tuple[float, float]:
        """A mean and a standard deviation that cover the prior."""
        low, middle, high = self.prior.ppf(ndtr([-2, 0, 2]))
        return middle, max(high - middle, middle - low) / 2

    def log_correction(self, values: Array) -> Array:
        mean, scale = self.stand_in
        normal = -0.5 * ((values - mean) / scale) ** 2 - np.log(scale * np.sqrt(2 * np.pi))
        return self.prior.logpdf(values) - normal


@dataclass(frozen=True, eq=False)
class PolarPair:
    """amplitude × (sin, cos) of a uniform angle.

    The stand-in is a round normal whose scale is sampled under the amplitude's own prior. Unlike
    one fixed scale, that keeps the correction bounded as the amplitude goes to zero.
    """

    amplitude: Prior

    @cached_property
    def _stand_in(self) -> tuple[Array, Array]:
        """The log density of log amplitude, on a grid of it."""
        levels = np.linspace(-6.5, 6.5, 131)
        log_scales = np.log(np.maximum(from_normal(self.amplitude, levels), 1e-300))
        grid = np.arange(max(log_scales[0], log_scales[-1] - 60) - 2, log_scales[-1] + 2, 0.04)
        log_squares = 2 * np.minimum(grid - log_scales[:, None], 100)
        log_weights = -0.5 * levels**2 - log_sum(-0.5 * levels**2)
        return grid, log_sum(log_weights[:, None] + log_squares - 0.5 * np.exp(log_squares))

    def log_correction(self, amplitudes: Array) -> Array:
        logs = np.log(amplitudes)
        return self.amplitude.logpdf(amplitudes) + logs - np.interp(logs, *self._stand_in)


def covers_circle(prior: Prior | float) -> bool:
    if not isinstance(prior, Uniform):
        return False
    turns = (prior.high - prior.low) / (2 * np.pi)
    return round(turns) > 0 and abs(turns - round(turns)) < 1e-4
