"""The reference solver: the whole covariance matrix, and its Cholesky factor."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from priorsmith.arrays import Array
from priorsmith.gp.kernel_algebra import Kernel


def covariance(kernel: Kernel, values: Mapping[str, float], x: Array, other: Array) -> Array:
    lags = x.reshape(len(x), 1, -1) - other.reshape(1, len(other), -1)
    return kernel.covariance(lags, {name: np.asarray(value) for name, value in values.items()})


def log_likelihood(
    kernel: Kernel, values: Mapping[str, float], x: Array, y: Array, variance: Array
) -> float:
    """log N(y | 0, K + diag(variance))"""
    factor = cholesky(covariance(kernel, values, x, x) + np.diag(variance), lower=True)
    whitened = solve_triangular(factor, y, lower=True)
    return float(
        -0.5 * (whitened @ whitened + len(y) * np.log(2 * np.pi)) - np.log(factor.diagonal()).sum()
    )
