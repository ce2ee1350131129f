"""Gram matrices under any covariance, on few points: a Cholesky factorisation in each lane."""

from collections.abc import Iterable

from priorsmith.arrays import Array, Integers
from priorsmith.compute import lanes
from priorsmith.compute.gram import Points
from priorsmith.compute.lanes import full, kernel, view
from priorsmith.compute.ridge import factorise


def grams(
    points: Points, own: Array, jitter: Array, tables: Iterable[Array], index: Integers
) -> tuple[Array, Array]:
    """Points i and j have covariance table[block, index[i, j]]. All is packed, in and out.

    Each table covers the next few blocks, so that it can be made and used within the cache.
    """
    count, size = len(index), points.shared.shape[1] + own.shape[2]
    gram, log_determinant = lanes.empty(len(own), size, size), lanes.empty(len(own))
    work, blocks = lanes.empty(count + size, count), slice(0)
    for table in tables:
        blocks = slice(blocks.stop, blocks.stop + len(table))
        given, found = (own[blocks], jitter[blocks]), (gram[blocks], log_determinant[blocks])
        _in_lanes(*points[1:], *given, table, index, work, *found)
    return gram, log_determinant


@kernel
def _in_lanes(
    shared: Array,
    variance: Array,
    group: Integers,
    own_lanes: Array,
    jitter_lanes: Array,
    table_lanes: Array,
    index: Integers,
    work_lanes: Array,
    gram_lanes: Array,
    log_determinant_lanes: Array,
) -> None:
    own, jitter, table = view(own_lanes), view(jitter_lanes), view(table_lanes)
    work, gram, log_determinants = view(work_lanes), view(gram_lanes), view(log_determinant_lanes)
    count, size, leading = len(index), gram.shape[1], shared.shape[1] - 1
    for block in range(gram.shape[0]):
        for i in range(count):
            for j in range(i + 1):
                work[i, j] = table[block, index[i, j]]
            work[i, i] += jitter[block, group[i]] * jitter[block, group[i]] + variance[i]
            for k in range(leading):
                work[count + k, i] = full(shared[i, k])
            for k in range(own.shape[2]):
                work[count + leading + k, i] = own[block, i, k]
            work[count + size - 1, i] = full(shared[i, leading])
        log_determinants[block] = factorise(work, count, count + size)
        for k in range(size):
            for j in range(k + 1):
                total = full(0.0)
                for i in range(count):
                    total += work[count + k, i] * work[count + j, i]
                gram[block, k, j] = total
