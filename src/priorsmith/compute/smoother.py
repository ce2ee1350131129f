"""Each point's correlated noise, as predicted from all the other points."""

import math

import numpy as np

from priorsmith.arrays import Array
from priorsmith.compute.lanes import kernel


def leave_one_out(
    times: Array, values: Array, variances: Array, amplitude: float, timescale: float
) -> tuple[Array, Array]:
    """The mean and variance of an Ornstein-Uhlenbeck process, by a filter in each direction."""
    if amplitude == 0:
        return np.zeros(len(times)), np.zeros(len(times))
    prior = amplitude**2
    past = _filter(times / timescale, values.copy(), variances.copy(), prior)
    backwards = (-times[::-1] / timescale, values[::-1].copy(), variances[::-1].copy())
    future = _filter(*backwards, prior)[:, ::-1]
    variance = 1 / (1 / past[1] + 1 / future[1] - 1 / prior)
    return variance * (past[0] / past[1] + future[0] / future[1]), variance


@kernel
def _filter(times: Array, values: Array, variances: Array, prior: float) -> Array:
    predictions = np.empty((2, len(times)))
    mean, uncertainty = 0.0, prior
    for i in range(len(times)):
        decay = math.exp(times[max(i - 1, 0)] - times[i])
        mean *= decay
        uncertainty = decay * decay * uncertainty + (1 - decay * decay) * prior
        predictions[0, i], predictions[1, i] = mean, uncertainty
        total = uncertainty + variances[i]
        mean += uncertainty / total * (values[i] - mean)
        uncertainty *= variances[i] / total
    return predictions
