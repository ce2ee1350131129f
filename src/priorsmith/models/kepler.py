"""Kepler's equation, by the starter and fifth-order step of Markley (1995, CeMDA 63, 101)."""

import math

import numpy as np

from priorsmith.arrays import Array
from priorsmith.compute import lanes
from priorsmith.compute.elementary import cos_sin, exp, log
from priorsmith.compute.lanes import Lanes, inlined, kernel, view

_PI = math.pi


@inlined
def _starter(mean: Lanes, e: Lanes) -> Lanes:
    """The eccentric anomaly to 5e-4, for a mean anomaly in [0, π]."""
    alpha = (3 * _PI**2 + (_PI - mean) * (1.6 * _PI / (1.0 + e))) * (1 / (_PI**2 - 6))
    d = 3.0 * (1.0 - e) + alpha * e
    q = 2.0 * alpha * d * (1.0 - e) - mean * mean
    r = (3.0 * alpha * d * (d - 1.0 + e) + mean * mean) * mean
    w = exp(log(abs(r) + math.sqrt(q * q * q + r * r)) * (2 / 3))
    denominator = w * w + w * q + q * q
    return (2.0 * r * w + mean * denominator) / (d * denominator)


@inlined
def _true_anomaly(turns: Lanes, e: Lanes) -> tuple[Lanes, Lanes]:
    signed = turns - round(turns)
    mean = abs(signed) * (2 * _PI)
    start = _starter(mean, e)
    cos, sin = cos_sin(start * (0.5 / _PI))
    error, slope, bend, twist = start - e * sin - mean, 1.0 - e * cos, e * sin, e * cos
    step = -error * slope / (slope * slope - 0.5 * error * bend)
    step = -error / (slope + step * (0.5 * bend + step * twist * (1 / 6)))
    step = -error / (
        slope + step * (0.5 * bend + step * (twist * (1 / 6) - step * bend * (1 / 24)))
    )
    square = step * step
    cos_step, sin_step = 1.0 - square * (0.5 - square * (1 / 24)), step * (1.0 - square * (1 / 6))
    cos, sin = cos * cos_step - sin * sin_step, sin * cos_step + cos * sin_step
    reciprocal = 1.0 / (1.0 - e * cos)
    return (cos - e) * reciprocal, math.copysign(math.sqrt(1.0 - e * e) * sin * reciprocal, signed)


@kernel
def _fill(times: Array, elements: Array, columns: Array) -> None:
    orbit, out = view(elements), view(columns)
    for block in range(out.shape[0]):
        frequency, turns_at_zero, e = orbit[block, 0], orbit[block, 1], orbit[block, 2]
        for i in range(len(times)):
            cos, sin = _true_anomaly(frequency * times[i] + turns_at_zero, e)
            out[block, i, 0] = -sin
            out[block, i, 1] = cos + e


def velocity_columns(
    times: Array, period: Array, mean_anomaly: Array, eccentricity: Array
) -> Array:
    """-sin ν and cos ν + e for each orbit and time, packed as (blocks, times, 2, lanes)."""
    elements = lanes.pack(np.column_stack([1 / period, mean_anomaly / (2 * _PI), eccentricity]))
    columns = lanes.empty(len(elements), len(times), 2)
    _fill(times, elements, columns)
    return columns
