"""What a scan of the periods tells a search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from priorsmith.arrays import Array
from priorsmith.priors.base import Prior
from priorsmith.regression.noise import NoiseModel

RELATIVES = (1 / 2, 2, 1 / 3, 3, 1 / 4)  # of a frequency


class Start(NamedTuple):
    """A noise model to search under, and likely values. The first of those suit any period."""

    noise: NoiseModel
    settings: Sequence[Mapping[str, float]]


@dataclass(frozen=True, eq=False)
class PeriodHints:
    """What a scan knows about the parameter `name`, which is `from_period` of a period.

    `peaks` are frequencies, best first, and `bounds` their range. `rivals` are further
    frequencies for the periods of other signals.
    """

    name: str
    guide: Prior
    peaks: Array
    bounds: tuple[float, float]
    starts: Sequence[Start]
    from_period: Callable[[Array], Array] = np.asarray
    rivals: Mapping[str, Array] = field(default_factory=dict)
