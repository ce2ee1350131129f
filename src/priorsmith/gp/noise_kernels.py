"""Correlated noise: a kernel or a fixed matrix, plus the errors and a jitter for each group."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from priorsmith.arrays import Array, Integers
from priorsmith.compute import cholesky, lanes, semiseparable, wide_cholesky
from priorsmith.compute.gram import Columns, Points
from priorsmith.errors import InputError
from priorsmith.gp.harmonic import SHORTEST_LENGTH_SCALE
from priorsmith.gp.kernel_algebra import Kernel
from priorsmith.priors.base import Prior
from priorsmith.priors.standard import as_prior
from priorsmith.regression.noise import NoiseModel, jitter_priors, jitters, named_noise
from priorsmith.regression.series import Series
from priorsmith.regression.signal import Bands, Values, dense_columns

MOST_DENSE_POINTS = 2000
# Past this, the matrices of a block of lanes no longer fit in the cache.
MOST_LANE_POINTS = 50
_TABLE_DOUBLES = 2**15
# A search may step to the very edge of a prior that starts at zero.
_SMALLEST = 1e-60


@dataclass(frozen=True, eq=False)
class KernelNoise(NoiseModel):
    """`matrix` is a further, fixed covariance, in the order of the data's rows."""

    kernel: Kernel
    matrix: Array | None = None

    name = "correlated noise"
    needs_white = True

    @property
    def ceilings(self) -> dict[str, float]:
        """The largest value of each parameter that must also be above zero."""
        return {
            full: 2.0 if name == "alpha" else np.inf
            for names in self.kernel.names
            for name, full in names.items()
            if name != "amplitude"
        }

    @property
    def periods(self) -> list[str]:
        return [names["period"] for names in self.kernel.names if "period" in names]

    def priors(self, series: Series) -> Mapping[str, Prior | float]:
        given = {name: as_prior(value, name) for name, value in self.kernel.given().items()}
        return {**self.kernel.defaults(series.scales), **given, **jitter_priors(series)}

    def cost(self, points: int, columns: int) -> tuple[float, float]:
        return points * min(points, 100) * (20 + columns), points * max(columns - 1, 1)

    def grams(
        self, series: Series, points: Points, columns: Columns, values: Values
    ) -> tuple[Array, Array]:
        jitter, unit = jitters(series, values), series.scales.scatter**2
        own = _written_out(columns, points)
        names = [full for names in self.kernel.names for full in names.values()]
        values = {name: np.maximum(values[name], _SMALLEST) for name in names}
        linear = series.x.ndim == 1 and self.matrix is None
        parts = self.kernel.components(values) if linear else None
        if parts and (
            len(series) > MOST_DENSE_POINTS or 4 * sum(part.states for part in parts) < len(series)
        ):
            scaled = [part._replace(variance=part.variance / unit) for part in parts]
            return semiseparable.grams(points, lanes.pack(own), jitter, scaled)
        check_dense_size(len(series))
        if len(series) <= MOST_LANE_POINTS and self.matrix is None:
            return self._in_lanes(series, points, lanes.pack(own), jitter, values)
        lags, index = _distinct_lags(series)
        fixed = None if self.matrix is None else _part_of(self.matrix, series) * unit
        # Scaling these, and not the far larger table, to the data's own units is cheaper.
        white, design = _whites(points, jitter) * unit, _design(points.shared, own) * unit**0.5
        step, results = max(1, _TABLE_DOUBLES // len(lags)), []
        for start in range(0, len(jitter), step):
            rows = slice(start, start + step)
            table = self.kernel.covariance(lags, {n: v[rows, None] for n, v in values.items()})
            if fixed is None:
                results.append(wide_cholesky.grams(table, index, white[rows], design[rows]))
            else:
                results.append(_under(table[:, index] + fixed, white[rows], design[rows]))
        gram, log_determinant = map(np.concatenate, zip(*results, strict=True))
        return lanes.pack(gram), log_determinant - len(series) * np.log(unit)

    def _in_lanes(
        self, series: Series, points: Points, own: Array, jitter: Array, values: Values
    ) -> tuple[Array, Array]:
        lags, index = _distinct_lags(series)
        packed = {name: lanes.pack(value)[:, None] for name, value in values.items()}
        jitter_lanes, results = lanes.pack(jitter), []
        step = max(1, _TABLE_DOUBLES // (len(lags) * lanes.WIDTH))
        for start in range(0, len(own), step):
            blocks = slice(start, start + step)
            some = {name: value[blocks] for name, value in packed.items()}
            table = self.kernel.covariance(lags[:, None], some)
            table *= series.scales.scatter**-2
            arguments = own[blocks], jitter_lanes[blocks], np.ascontiguousarray(table), index
            results.append(cholesky.grams(points, *arguments))
        gram, log_determinant = map(np.concatenate, zip(*results, strict=True))
        return gram, lanes.unpack(log_determinant, len(jitter))


@dataclass(frozen=True, eq=False)
class MatrixNoise(NoiseModel):
    """A fixed covariance, in the order of the data's rows."""

    matrix: Array
    needs_white: bool

    name = "noise of the given covariance"

    def priors(self, series: Series) -> Mapping[str, Prior | float]:
        return jitter_priors(series)

    def cost(self, points: int, columns: int) -> tuple[float, float]:
        return points**2 * (1 + columns), 3 * points * (1 + columns)

    def grams(
        self, series: Series, points: Points, columns: Columns, values: Values
    ) -> tuple[Array, Array]:
        jitter, own = jitters(series, values), _written_out(columns, points)
        if np.ptp(jitter, axis=1).any():
            fixed, design = _part_of(self.matrix, series), _design(points.shared, own)
            gram, log_determinant = _under(fixed, _whites(points, jitter), design)
            return lanes.pack(gram), log_determinant
        # One jitter for all points only shifts the eigenvalues.
        sizes, axes = _diagonalised(self, series)
        variances = sizes + jitter[:, :1] ** 2
        turned = np.tensordot(own, axes, (1, 0)).mT
        design = _design(axes.T @ points.shared, turned) / np.sqrt(variances)[:, :, None]
        return lanes.pack(design.mT @ design), np.log(variances).sum(axis=1)


def noise_model(given: Any, series: Series, *, bands: Bands = "always") -> NoiseModel:
    """From whatever a user passed as `noise`."""
    if isinstance(given, str):
        return named_noise(given, series, bands=bands)
    return given if isinstance(given, NoiseModel) else correlated(given, series, "noise_")


def correlated(given: Any, series: Series, prefix: str = "") -> KernelNoise | MatrixNoise:
    """The noise model for a kernel, whose parameters' names take `prefix`, or for a matrix."""
    if isinstance(given, Kernel):
        kernel = given.suited_to(len(series.scales.data))
        return KernelNoise(kernel.prefixed(prefix) if prefix else kernel)
    count = len(series.scales.data)
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("Correlated noise must be a kernel or a covariance matrix.") from error
    if matrix.shape != (count, count):
        raise InputError(
            f"The noise covariance needs a row and a column for each of the {count} points kept; "
            f"its shape is {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise InputError("The noise covariance holds NaN or infinity. Give finite numbers.")
    if np.abs(matrix - matrix.T).max() > 1e-8 * np.abs(matrix).max():
        raise InputError("The noise covariance is not symmetric. Give the whole matrix.")
    sizes = np.linalg.eigvalsh(matrix)
    if sizes[0] < -1e-8 * abs(sizes[-1]):
        raise InputError(
            f"The noise covariance has a negative eigenvalue ({sizes[0]:.3g}), which no covariance "
            "has. Check how it was made."
        )
    matrix.flags.writeable = False
    return MatrixNoise(matrix, needs_white=bool(sizes[0] <= 1e-12 * sizes[-1]))


def check_dense_size(points: int) -> None:
    if points > MOST_DENSE_POINTS:
        raise InputError(
            f"This kernel needs the dense solver, which takes at most {MOST_DENSE_POINTS:,} "
            f"points; there are {points:,}. Bin the data, or in one dimension use Matern, "
            "QuasiPeriodic, or Periodic with alpha = 2 and a length scale above "
            f"{SHORTEST_LENGTH_SCALE}, which take linear time."
        )


def _written_out(columns: Columns, points: Points) -> Array:
    if not columns.width:
        return np.empty((len(columns.frequencies), len(points.times), 0))
    return dense_columns(columns, points.times)


def _design(shared: Array, own: Array) -> Array:
    shared = np.broadcast_to(shared, (len(own), *shared.shape))
    return np.concatenate([shared[:, :, :-1], own, shared[:, :, -1:]], axis=2)


def _whites(points: Points, jitter: Array) -> Array:
    return np.ascontiguousarray(points.variance + jitter[:, points.group] ** 2)


def _under(covariances: Array, white: Array, design: Array) -> tuple[Array, Array]:
    """For matrices written out in full: one for each problem, or one for all."""
    count = white.shape[1]
    table = np.broadcast_to(covariances.reshape(-1, count**2), (len(white), count**2))
    return wide_cholesky.grams(table, np.arange(count**2).reshape(count, count), white, design)


def _part_of(matrix: Array, series: Series) -> Array:
    return matrix[np.ix_(series.rows, series.rows)] / series.scales.scatter**2


@lru_cache(maxsize=2)
def _diagonalised(noise: MatrixNoise, series: Series) -> tuple[Array, Array]:
    errors = np.diag(series.variance / series.scales.scatter**2)
    sizes, axes = np.linalg.eigh(_part_of(noise.matrix, series) + errors)
    return np.maximum(sizes, 1e-16 * sizes[-1]), axes


@lru_cache(maxsize=2)
def _distinct_lags(series: Series) -> tuple[Array, Integers]:
    """The lags that differ by more than rounding, and which of them each pair of points has."""
    x = series.x.reshape(len(series), -1)
    rows, columns = np.triu_indices(len(x))
    by_block = np.argsort(columns // lanes.WIDTH, kind="stable")
    pairs = rows[by_block], columns[by_block]
    lags = np.abs(x[pairs[0]] - x[pairs[1]])
    keys = np.rint(lags * (1e13 / np.maximum(lags.max(axis=0), 1e-280)))
    _, first, which = np.unique(
        keys, return_index=True, return_inverse=True, axis=0 if x.shape[1] > 1 else None
    )
    index = np.empty((len(x), len(x)), dtype=np.int64)
    # In the order of their first use, so that a solver reads them in sequence.
    order = np.argsort(first)
    index[pairs] = index[pairs[::-1]] = np.argsort(order)[which.ravel()]
    return lags[first[order]], index
