"""A pure sinusoid."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from priorsmith.arrays import Array
from priorsmith.compute.gram import Columns
from priorsmith.priors.base import Prior
from priorsmith.regression.assign import POSITIVE
from priorsmith.regression.scales import WHOLE_CIRCLE, Scales
from priorsmith.regression.signal import Polar, Values


@dataclass(frozen=True)
class Sinusoid(Polar):
    """amplitude × sin(2π (t - epoch) / period + phase)"""

    name = "sinusoid"
    domains = MappingProxyType({"period": POSITIVE, "amplitude": POSITIVE})
    angles = MappingProxyType({"phase": "amplitude"})
    bands = "maybe"
    polar_angle = "phase"
    conventions = "The signal is amplitude × sin(2π (t - epoch) / period + phase)."

    def priors(self, scales: Scales) -> Mapping[str, Prior]:
        return {"period": scales.period(), "amplitude": scales.amplitude(), "phase": WHOLE_CIRCLE}

    def columns(self, x: Array, times: Array, values: Values, width: int) -> Columns:
        return Columns(1 / values["period"][:, None], harmonics=1)
