"""The noise model for whatever a user passed as `noise`."""

from typing import Any

import numpy as np

from priorsmith.errors import InputError
from priorsmith.gp.kernel_algebra import Kernel
from priorsmith.gp.kernel_noise import KernelNoise
from priorsmith.gp.matrix_noise import MatrixNoise
from priorsmith.regression.noise import NoiseModel, named_noise
from priorsmith.regression.series import Series
from priorsmith.regression.signal import Bands


def noise_model(given: Any, series: Series, *, bands: Bands = "always") -> NoiseModel:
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
