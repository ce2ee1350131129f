"""The mass that lies between a guided axis's peaks.

With a weak signal most of it does. There the signal fades out and its parameters follow their
priors, so no peak's shape is a guide to it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from priorsmith.arrays import Array
from priorsmith.sampling.climb import Peaks, climb

_PLACES = np.linspace(-0.45, 0.4, 12)
_LIVELY = 8  # the rank of the place that stands for all; the mass favours the higher ones
_FAR_BELOW = 60.0  # in log density
_STEPS = 8


def plateau(log_density: Callable[[Array], Array], peaks: Peaks, guided: Sequence[int]) -> Peaks:
    """As one peak that is as wide as the prior on these axes, or none if it cannot matter."""
    main, dimension = peaks.take(np.argsort(-peaks.log_masses)[:1]), peaks.points.shape[1]
    rest, nothing = np.delete(np.arange(dimension), guided), main.take(np.empty(0, dtype=np.int64))
    if not (len(guided) and len(rest)):
        return nothing
    places = np.repeat(main.points, len(_PLACES), axis=0)
    places[:, guided] = _PLACES[:, None]
    heights = log_density(places)
    place = places[np.argsort(heights)[_LIVELY]]
    if not np.sort(heights)[_LIVELY] > main.heights[0] - _FAR_BELOW:
        return nothing

    def embedded(points: Array) -> Array:
        z = np.tile(place, (len(points), 1))
        z[:, rest] = points
        return z

    widths = np.diag(np.linalg.norm(main.factors[0, rest], axis=1))
    found = climb(lambda z: log_density(embedded(z)), place[None, rest], widths[None], steps=_STEPS)
    factors = np.eye(dimension)
    factors[np.ix_(rest, rest)] = found.factors[0]
    return Peaks(embedded(found.points), found.heights, factors[None])
