"""Any periodic shape, as a Fourier series."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from priorsmith.arrays import Array, Integers
from priorsmith.compute.gram import Columns
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior
from priorsmith.priors.standard import LogUniform, Uniform
from priorsmith.regression.assign import POSITIVE
from priorsmith.regression.scales import DEFAULT, Scales
from priorsmith.regression.series import Series
from priorsmith.regression.signal import Signal, Values, dense_columns

_USUAL_LIMIT, _LIMIT = 24, 100
_PHASES = np.arange(512) / 512


@dataclass(frozen=True)
class Fourier(Signal):
    """Harmonic j has normal coefficients, of standard deviation scale / j ** falloff.

    Unless `harmonics` fixes it, their number is a parameter, so the evidence chooses it.
    """

    harmonics: int | None = None

    name = "fourier"
    size = "scale"
    cost = 100.0
    shapes = 3
    has_relatives = True
    conventions = (
        "amplitude is half the peak-to-peak range; phase is that of the first harmonic's sine."
    )

    def __post_init__(self) -> None:
        if self.harmonics is not None and self.harmonics not in range(1, _LIMIT + 1):
            raise InputError(f"harmonics must be a whole number from 1 to {_LIMIT}.")
        most = self.harmonics or _USUAL_LIMIT
        domains = {"period": POSITIVE, "scale": POSITIVE, "harmonics": (0, most)}
        vars(self).update(most_columns=2 * most, domains=domains)

    def priors(self, scales: Scales) -> Mapping[str, Prior | float]:
        return {
            "period": scales.period(),
            "scale": scales.amplitude(),
            "harmonics": self.harmonics or LogUniform(0, _USUAL_LIMIT, 1.0, **DEFAULT),
            "falloff": Uniform(0.5, 3.0, **DEFAULT),
        }

    def width(self, values: Values, series: Series) -> Integers:
        return 2 * np.maximum(np.ceil(values["harmonics"]), 1).astype(np.int64)

    def columns(self, x: Array, times: Array, values: Values, width: int) -> Columns:
        return Columns(1 / values["period"][:, None], width // 2)

    def coefficients(self, values: Values, width: int) -> tuple[Array, Array]:
        orders = np.arange(1, width // 2 + 1)
        # The last harmonic fades in, which keeps the density smooth enough to climb.
        presence = np.clip(np.maximum(values["harmonics"], 1)[:, None] - orders + 1, 0, 1) ** 2
        scales = values["scale"][:, None] * presence / orders ** values["falloff"][:, None]
        return np.zeros((len(scales), width)), np.repeat(scales, 2, axis=1)

    def derived(self, values: Values, coefficients: Array, epoch: float) -> dict[str, Array]:
        waves = dense_columns(Columns(np.ones((1, 1)), coefficients.shape[1] // 2), _PHASES)[0]
        pieces = np.array_split(coefficients, 1 + len(coefficients) // 4096)
        return {
            "amplitude": np.concatenate([np.ptp(piece @ waves.T, axis=1) / 2 for piece in pieces]),
            "harmonics": np.maximum(np.ceil(values["harmonics"]), 1),
            "phase": np.arctan2(coefficients[:, 0], coefficients[:, 1]) % (2 * np.pi),
        }
