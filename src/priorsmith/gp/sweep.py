"""The scan's first pass: a few harmonics at every frequency, from non-uniform FFTs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import finufft
import numpy as np
from numpy.typing import NDArray

from priorsmith.arrays import Array, Integers
from priorsmith.compute import lanes, threads
from priorsmith.compute.gram import assemble
from priorsmith.compute.lanes import WIDTH, kernel, view
from priorsmith.gp.quadrature import Nodes, average

# Frequencies in a transform. Padded by a quarter they make a power of two, which is fastest.
_LENGTHS = 1632 * 2 ** np.arange(10)
# Frequencies in a block of transforms, few enough for their sums to stay in the cache.
_BLOCK = 2**15
_ACCURACY = 1e-7


class Sweep(NamedTuple):
    """What a processor needs. `corner` is Σ w and Σ w y²."""

    times: Array
    weights: Array
    weighted: Array
    nodes: Nodes
    grid: Array
    colour: tuple[Array, Array] | None
    corner: Array
    freedom: float

    @property
    def step(self) -> float:
        return (self.grid[-1] - self.grid[0]) / (len(self.grid) - 1)


def sweep(
    times: Array,
    weights: Array,
    data: Array,
    nodes: Nodes,
    grid: Array,
    colour: tuple[Array, Array] | None = None,
) -> Array:
    """The log likelihood on an even grid of frequencies, less its value with no signal.

    There is one offset, and `data` has a weighted mean of zero. `colour` tabulates a factor on the
    data's sums by frequency, which stands in for correlated noise.
    """
    weighted = weights * data
    corner = np.array([weights.sum(), weighted @ data])
    freedom = len(times) - 1.0
    if colour:
        # The stand-in can explain more than there is, so the noise level is taken as nearly known.
        corner[1], freedom = 4 * corner[1], 4 * freedom
    no_signal = -0.5 * (np.log1p(corner[0] * nodes.scales[0, 0] ** 2) + freedom * np.log(corner[1]))
    task = Sweep(times, weights, weighted, nodes, grid, colour, corner, freedom)
    return _engine.get()(task) - no_signal


def on_cpu(task: Sweep) -> Array:
    times, weights, weighted, nodes, grid, colour, corner, freedom = task
    first, step, count = grid[0], task.step, len(grid)
    harmonics = nodes.harmonics(leading=1)
    length = _transform_length(len(times), count)
    transforms = -(-count // length)
    blocks = -(-transforms // max(_BLOCK // length, 1))
    together, size = -(-transforms // blocks), 2 * harmonics + 2
    out = np.empty((blocks, together * length // WIDTH, WIDTH))

    def run(own: range) -> None:
        plan = finufft.Plan(1, (length,), together, eps=_ACCURACY, nthreads=1, upsampfac=1.25)
        sums = np.empty((3 * harmonics, together * length), dtype=complex)
        window, signal = sums[harmonics:], sums[:harmonics]
        scratch = lanes.empty(3, 2 * harmonics + 1, 2), lanes.empty(2, size, size)
        for block in own:
            frequencies = first + step * np.arange(
                block * sums.shape[1], (block + 1) * sums.shape[1]
            )
            shift = turn = np.exp(
                2j * np.pi * (frequencies[length // 2 :: length, None] * times % 1)
            )
            for h in range(2 * harmonics):
                plan.setpts(2 * np.pi * (h + 1) * step * times)
                plan.execute(weights * shift, out=window[h].reshape(together, length))
                if h < harmonics:
                    plan.execute(weighted * shift, out=signal[h].reshape(together, length))
                    if colour:
                        signal[h] *= np.interp((h + 1) * frequencies, *colour)
                shift = shift * turn
            _average_block(window, signal, corner, *nodes, freedom, *scratch, out[block])

    workers = min(threads.count(), len(out))
    threads.each(run, [range(start, len(out), workers) for start in range(workers)])
    return out.ravel()[:count]


def _transform_length(points: int, frequencies: int) -> int:
    """Every transform spreads all the points, so many points need long ones."""
    enough = max(min(4 * points, _LENGTHS[3]), points // 2)
    fastest = _LENGTHS[np.searchsorted(_LENGTHS[:-1], enough)]
    return int(min(fastest, -(-frequencies // WIDTH) * WIDTH))


_engine: ContextVar[Callable[[Sweep], Array]] = ContextVar("engine", default=on_cpu)


@contextmanager
def sweeping_with(engine: Callable[[Sweep], Array]) -> Iterator[None]:
    """Within this block, `engine` takes the place of `on_cpu`."""
    token = _engine.set(engine)
    try:
        yield
    finally:
        _engine.reset(token)


@kernel
def _average_block(
    window: NDArray[np.complex128],
    signal: NDArray[np.complex128],
    corner: Array,
    scales: Array,
    sizes: Integers,
    log_weights: Array,
    freedom: float,
    sums: Array,
    matrix_lanes: Array,
    out_lanes: Array,
) -> None:
    matrices, out = view(matrix_lanes), view(out_lanes)
    last = matrices.shape[1] - 1
    for lane in range(WIDTH):
        sums[2, 0, 0, lane], sums[2, 0, 1, lane] = corner[0], 0.0
        matrix_lanes[0, 0, 0, lane], matrix_lanes[0, last, 0, lane] = corner[0], 0.0
        matrix_lanes[0, last, last, lane] = corner[1]
    for block in range(len(out)):
        # The offset's column is all ones, so its sums are the window's.
        for kind, source, harmonics in (
            (0, window, len(signal)),
            (1, signal, len(signal)),
            (2, window, len(window)),
        ):
            for h in range(harmonics):
                row = source[h, block * WIDTH : (block + 1) * WIDTH]
                for lane in range(WIDTH):
                    sums[kind, h + 1, 0, lane] = row[lane].real
                    sums[kind, h + 1, 1, lane] = row[lane].imag
        assemble(view(sums), matrices[0])
        out[block] = average(matrices[0], scales, sizes, log_weights, freedom, matrices[1])
