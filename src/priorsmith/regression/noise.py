"""Models of the noise, each of which turns columns into Gram matrices."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from scipy.special import betaln

from priorsmith.arrays import Array, Integers, Mask
from priorsmith.compute import gram
from priorsmith.compute.gram import Columns, Points
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior
from priorsmith.priors.standard import Distribution, LogUniform
from priorsmith.regression.scales import DEFAULT
from priorsmith.regression.series import Series
from priorsmith.regression.signal import Bands, Values

_GAIN = Distribution(stats.lognorm, (0.35, 0.0, 1.0), **DEFAULT)
_LOG_ODDS_OF_RED = np.log(1 / 3)
# The share of wild points has a Beta prior, with a mean of 2.4%.
_WILD_SHARE = (0.5, 20.0)
# A wild point's size is log-uniform over two decades. A normal as wide as the point is far, which
# stands in for that, is higher there by this much.
_LOG_OCCAM_OF_SIZE = -0.8


class NoiseModel(ABC):
    #: Whether the covariance would be singular with neither errors nor jitter.
    needs_white: bool

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def priors(self, series: Series) -> Mapping[str, Prior | float]:
        """Every parameter, with its default base prior."""

    @abstractmethod
    def cost(self, points: int, columns: int) -> tuple[float, float]:
        """The multiply-adds and the doubles that one draw takes."""

    @abstractmethod
    def grams(
        self, series: Series, points: Points, columns: Columns, values: Values
    ) -> tuple[Array, Array]:
        """Packed Gram matrices and log-determinants, in units of the data's scatter."""

    @property
    def ceilings(self) -> Mapping[str, float]:
        """The largest value of each parameter that must also be above zero."""
        return {}

    @property
    def periods(self) -> list[str]:
        """The parameters that are periods."""
        return []

    def log_odds(self, series: Series) -> float:
        """What choosing this model from the data costs in evidence."""
        return 0.0

    def gains(self, series: Series, values: Values) -> Array:
        """What each group multiplies the signal by, as (draws, groups)."""
        return np.ones_like(jitters(series, values))

    def distrusted(self, series: Series) -> Integers:
        """The rows of the data that count for next to nothing."""
        return np.empty(0, dtype=np.int64)


def jitter_priors(series: Series) -> dict[str, Prior | float]:
    return {name: series.scales.jitter(g) for g, name in enumerate(series.per_group("jitter"))}


def jitters(series: Series, values: Values) -> Array:
    """As (draws, groups), in units of the data's scatter."""
    stacked = np.column_stack([values[name] for name in series.per_group("jitter")])
    return stacked / series.scales.scatter


def log_odds_of_wild(count: Integers | int, points: int) -> Array:
    """Of one particular set of wild points, against none."""
    wild, tame = _WILD_SHARE
    odds = betaln(wild + count, tame + points - count) - betaln(wild, tame + points)
    return odds + count * _LOG_OCCAM_OF_SIZE


@dataclass(frozen=True, eq=False)
class StandardNoise(NoiseModel):
    """The stated errors and a jitter for each group, with three optional parts.

    `red` adds an Ornstein-Uhlenbeck process that all groups share. `scaled` gives each group a
    gain. `wild` is further variance, by row of the data, which `trusted` rows get only under a
    signal. If it `adapts`, the evidence chooses the parts; gains if groups are "maybe" `bands`.
    """

    red: bool = False
    scaled: bool = False
    wild: Array | None = None
    trusted: Mask | None = None
    adapts: bool = False
    bands: Bands = "never"
    needs_white = True

    @property
    def name(self) -> str:
        kind = "correlated noise" if self.red else "white noise"
        return kind if self.wild is None else f"{kind} with wild points"

    @property
    def ceilings(self) -> Mapping[str, float]:
        return {"noise_timescale": np.inf} if self.red else {}

    def matches(self, other: "StandardNoise") -> bool:
        own, others = [np.flatnonzero([] if n.wild is None else n.wild) for n in (self, other)]
        return (self.red, self.scaled) == (other.red, other.scaled) and np.array_equal(own, others)

    def plain(self) -> "StandardNoise":
        """With nothing that was chosen from the data."""
        scaled = self.bands == "always"
        return replace(self, red=False, scaled=scaled, wild=None) if self.adapts else self

    def gain_names(self, series: Series) -> dict[int, str]:
        """By group. The group with most points has a gain of one."""
        reference = np.bincount(series.scales.data.group_index).argmax() if self.scaled else 0
        names = enumerate(series.per_group("gain") if self.scaled else ())
        return {group: name for group, name in names if group != reference}

    def priors(self, series: Series) -> Mapping[str, Prior | float]:
        scales = series.scales
        priors = jitter_priors(series) | dict.fromkeys(self.gain_names(series).values(), _GAIN)
        if self.red:
            amplitude = LogUniform(0.0, 2 * scales.extent, scales.scatter / 10, **DEFAULT)
            priors |= {"noise_amplitude": amplitude, "noise_timescale": scales.length()}
        return priors

    def cost(self, points: int, columns: int) -> tuple[float, float]:
        return points * (30 + columns**2 / 2), columns**2

    def log_odds(self, series: Series) -> float:
        of_red = _LOG_ODDS_OF_RED if self.red and self.adapts else 0.0
        count = len(self.distrusted(series))
        return of_red + float(log_odds_of_wild(count, len(series)) if count else 0)

    def gains(self, series: Series, values: Values) -> Array:
        gains = super().gains(series, values)
        for group, name in self.gain_names(series).items():
            gains[:, group] = values[name]
        return gains

    def distrusted(self, series: Series) -> Integers:
        if self.wild is None:
            return super().distrusted(series)
        return np.sort(series.rows[self.wild[series.rows] > 0])

    def settings(self, series: Series, values: Values) -> gram.Noise:
        jitter, ones = jitters(series, values), np.ones(len(next(iter(values.values()))))
        amplitude = values["noise_amplitude"] / series.scales.scatter if self.red else 0 * ones
        timescale = values["noise_timescale"] if self.red else ones
        return gram.Noise(jitter, self.gains(series, values), amplitude, timescale)

    def widened(self, series: Series, points: Points) -> Points:
        if self.wild is None:
            return points
        extra = self.wild[series.rows] / series.scales.scatter**2
        return points._replace(variance=points.variance + extra)

    def grams(
        self, series: Series, points: Points, columns: Columns, values: Values
    ) -> tuple[Array, Array]:
        return gram.grams(self.widened(series, points), columns, self.settings(series, values))


def named_noise(name: str, series: Series, *, bands: Bands = "always") -> StandardNoise:
    if name not in ("auto", "white", "red"):
        raise InputError(
            f'noise must be "auto", "white", "red", a kernel or a covariance matrix; not {name!r}.'
        )
    if name == "red" and series.x.ndim > 1:
        raise InputError("Red noise needs one-dimensional times. Give a kernel as the noise.")
    return StandardNoise(
        red=name == "red", adapts=name == "auto", bands=bands if series.n_groups > 1 else "never"
    ).plain()
