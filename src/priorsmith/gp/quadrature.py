"""The periodic GP's likelihood of a frequency, summed over nodes of amplitude and length scale.

The offsets and a factor on the whole noise are integrated out in closed form, under flat priors on
the offsets and on the factor's logarithm.
"""

from typing import NamedTuple

import numpy as np

from priorsmith.arrays import Array, Integers
from priorsmith.compute import gram, lanes, threads
from priorsmith.compute.elementary import exp, log
from priorsmith.compute.gram import Columns, Noise, Points
from priorsmith.compute.lanes import Lanes, full, kernel, subroutine, view
from priorsmith.compute.noise_scale import log_scale_integral
from priorsmith.compute.ridge import integrate
from priorsmith.gp.harmonic import spectrum

_FLAT = 1e3  # a prior's width, in units of the data's scatter


class Nodes(NamedTuple):
    """Each node's prior scale for every column, how many columns it uses, and its log weight."""

    scales: Array
    sizes: Integers
    log_weights: Array

    def harmonics(self, leading: int) -> int:
        return (self.scales.shape[1] - leading) // 2


def nodes(
    length_scales: Array, harmonics: Integers, signal_rms: Array, weights: Array, leading: int
) -> Nodes:
    """One for each entry of the four arrays. `leading` columns come before the harmonics."""
    shares = spectrum(length_scales, int(harmonics.max()))
    varying = signal_rms[:, None] * np.sqrt(shares[:, 1:] / (1 - shares[:, :1]))
    scales = np.hstack([np.full((len(shares), leading), _FLAT), np.repeat(varying, 2, axis=1)])
    return Nodes(scales, leading + 2 * harmonics, np.log(weights / weights.sum()))


@subroutine
def average(
    matrix: Lanes, scales: Array, sizes: Integers, log_weights: Array, freedom: float, work: Lanes
) -> Lanes:
    peak, total = full(-1e300), full(0.0)
    for node in range(len(sizes)):
        log_determinant, misfit = integrate(matrix, scales[node], sizes[node], work)
        value = log_weights[node] + log_scale_integral(log_determinant, log(misfit), freedom)
        higher = max(peak, value)
        total = total * exp(peak - higher) + exp(value - higher)
        peak = higher
    return peak + log(total)


@kernel
def _average_each(
    gram_lanes: Array,
    scales: Array,
    sizes: Integers,
    log_weights: Array,
    freedom: float,
    work_lanes: Array,
    out_lanes: Array,
) -> None:
    grams, work, out = view(gram_lanes), view(work_lanes), view(out_lanes)
    for block in range(len(out)):
        out[block] = average(grams[block], scales, sizes, log_weights, freedom, work)


def degrees_of_freedom(points: Points) -> float:
    return float(max(len(points.times) - points.shared.shape[1] + 1, 1))


def log_likelihood(points: Points, noise: Noise, grid: Nodes, frequencies: Array) -> Array:
    """By direct sums, at any frequencies. `noise` has one row."""
    harmonics, size = grid.harmonics(points.shared.shape[1] - 1), grid.scales.shape[1] + 1

    def evaluate(rows: slice) -> Array:
        some = frequencies[rows, None]
        repeated = Noise(*(np.repeat(part, len(some), axis=0) for part in noise))
        grams, log_determinant = gram.grams(points, Columns(some, harmonics), repeated)
        out = lanes.empty(len(grams))
        _average_each(grams, *grid, degrees_of_freedom(points), lanes.empty(size, size), out)
        return lanes.unpack(out, len(some)) - 0.5 * log_determinant

    cost = 20 * harmonics * len(points.times) + float(np.sum(grid.sizes**3)) / 6
    return threads.over_rows(evaluate, len(frequencies), cost=cost, doubles=size**2)
