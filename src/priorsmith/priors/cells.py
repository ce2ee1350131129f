"""Which cell of a table each value falls in: `numpy.searchsorted`, made quick for long arrays."""

import numpy as np

from priorsmith.arrays import Array, Integers
from priorsmith.compute.lanes import kernel


def cells(cuts: Array, x: Array) -> Integers:
    """How many cuts lie at or below each value."""
    counts = np.empty(np.size(x), dtype=np.int64)
    _count_at_or_below(np.ascontiguousarray(cuts), np.array(x, dtype=float).ravel(), counts)
    return counts.reshape(np.shape(x))


@kernel
def _count_at_or_below(cuts: Array, x: Array, counts: Integers) -> None:
    """Bisect many values in step: their cache misses overlap, and no branch is mispredicted."""
    for start in range(0, len(x), 256):
        stop = min(start + 256, len(x))
        for i in range(start, stop):
            counts[i] = 0
        remaining = len(cuts) + 1
        while remaining > 1:
            half = remaining // 2
            for i in range(start, stop):
                counts[i] += half * (cuts[counts[i] + half - 1] <= x[i])
            remaining -= half
