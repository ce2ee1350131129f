"""Which parameters a model of the data has, and what they predict."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from priorsmith.arrays import Array
from priorsmith.priors.base import Prior
from priorsmith.regression.noise import NoiseModel
from priorsmith.regression.series import Series
from priorsmith.regression.signal import Signal, Values
from priorsmith.regression.space import Space

Value = TypeVar("Value")
_NAMED = 8


@dataclass(frozen=True, eq=False)
class Structure:
    """Which parameters there are: `count` signals of one model, offsets, and the noise's."""

    series: Series
    noise: NoiseModel
    signal: Signal | None = None
    count: int = 0
    has_offset: bool = True

    def of_signal(self, name: str, index: int) -> str:
        return f"{name}[{index}]" if self.count > 1 else name

    @cached_property
    def signal_defaults(self) -> Mapping[str, Prior | float | None]:
        return self.signal.priors(self.series.scales) if self.signal else {}

    @cached_property
    def signal_names(self) -> list[str]:
        return [self.of_signal(name, k) for k in range(self.count) for name in self.signal_defaults]

    @property
    def periods(self) -> list[str]:
        periodic = self.signal is not None and self.signal.periodic
        return [self.of_signal("period", k) for k in range(self.count if periodic else 0)]

    @cached_property
    def linear_columns(self) -> dict[str, Array]:
        names = self.series.per_group("offset") if self.has_offset else []
        offsets = {name: (self.series.group == g).astype(float) for g, name in enumerate(names)}
        return offsets | {
            n: column[self.series.rows] for n, column in self.series.regressors.items()
        }

    @cached_property
    def origins(self) -> Array:
        """What centring the data took off each linear term."""
        centres = self.series.scales.centres[: self.has_offset * self.series.n_groups]
        return np.append(centres, np.zeros(len(self.series.regressors)))

    @cached_property
    def defaults(self) -> dict[str, Prior | float | None]:
        of_signals = {
            self.of_signal(name, index): prior
            for index in range(self.count)
            for name, prior in self.signal_defaults.items()
        }
        scales, offsets = self.series.scales, self.series.per_group("offset") * self.has_offset
        linear = {name: scales.offset(group) for group, name in enumerate(offsets)}
        linear |= {name: scales.slope(column) for name, column in self.series.regressors.items()}
        return {**of_signals, **linear, **self.noise.priors(self.series)}

    @cached_property
    def angles(self) -> dict[str, str]:
        return {
            self.of_signal(angle, index): self.of_signal(radius, index)
            for index in range(self.count)
            for angle, radius in (self.signal.angles.items() if self.signal else ())
        }

    def signal_values(self, values: Mapping[str, Value], index: int) -> dict[str, Value]:
        """One signal's parameters under their plain names."""
        names = {name: self.of_signal(name, index) for name in self.signal_defaults}
        return {name: values[full] for name, full in names.items() if full in values}

    def signal_axes(self, space: Space, index: int) -> list[int]:
        own = [self.of_signal(name, index) for name in self.signal_defaults]
        return [axis for name in own for axis in space.axes_of(name)]

    def curves(self, x: Array, values: Values, coefficients: Array, index: int) -> Array:
        """One signal at `x`, for each draw."""
        assert self.signal
        own, part = (
            self.signal_values(values, index),
            np.split(coefficients, self.count, axis=1)[index],
        )
        # A user's function gets all inputs at once, as it may depend on their order.
        pieces = (
            [x] if self.signal.is_explicit else np.array_split(x, 1 + len(x) * part.size // 2**21)
        )
        since_epoch = self.series.scales.since_epoch
        return np.hstack(
            [self.signal.curves(piece, since_epoch(piece), own, part) for piece in pieces]
        )

    def means(self, values: Values, coefficients: Array, weights: Array) -> tuple[Array, Array]:
        """The linear terms and the signals at the series' points, averaged over weighted draws."""
        linear, signals = np.zeros((2, len(self.series)))
        for name, column in self.linear_columns.items():
            linear += (weights @ values[name]) * column
        gains = self.noise.gains(self.series, values)[:, self.series.group]
        for index in range(self.count):
            curves = self.curves(self.series.scales.data.x, values, coefficients, index)
            signals += weights @ (gains * curves[:, self.series.rows])
        return linear, signals

    def notices(self) -> list[str]:
        """What a reader should know about how the noise was treated."""
        data, notices = self.series.scales.data, []
        if data.error is None:
            notices.append("The data have no errors, so the noise is inferred.")
        if len(rows := self.noise.distrusted(self.series)):
            places = [
                np.array2string(data.x[row], formatter={"all": "{:.12g}".format})
                for row in rows[:_NAMED]
            ]
            more = f" and {len(rows) - _NAMED} more" if len(rows) > _NAMED else ""
            notices.append(
                f"{len(rows)} of {len(self.series)} points are distrusted as wild, and count for "
                f"next to nothing: at {', '.join(places)}{more}."
            )
        return notices
