"""A joint density that is linear along each axis between the nodes of a grid."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior
from priorsmith.priors.joint import JointPrior
from priorsmith.priors.tabulated import Tabulated
from priorsmith.priors.wording import span_text

_MARGINAL_KNOTS = 4000


@dataclass(frozen=True, eq=False, repr=False)
class Gridded(JointPrior):
    """`heights`, which need no normalisation, has one axis for each of `axes`.

    It is also a mixture, with a product of triangles at each node.
    """

    axes: tuple[Array, ...]
    heights: Array
    shape: str

    def __post_init__(self) -> None:
        rising = all((np.diff(axis) > 0).all() for axis in self.axes)
        if not (rising and self.heights.shape == tuple(map(len, self.axes))):
            raise InputError("A grid needs rising axes, and a height at each node.")

    @cached_property
    def masses(self) -> Array:
        """What each node holds, before normalisation."""
        return self.heights * volumes(self.axes)

    def describe(self) -> str:
        spans = " and ".join(span_text(axis[0], axis[-1]) for axis in self.axes)
        return f"{self.shape}, from {spans}"

    def _logpdf(self, x: Array) -> Array:
        between = RegularGridInterpolator(self.axes, self.heights, bounds_error=False, fill_value=0)
        with np.errstate(divide="ignore"):
            return np.log(between(x) / self.masses.sum())

    def _transform(self, u: Array) -> Array:
        """Each coordinate picks a node given those before it, then a point in its triangle."""
        x, chosen = np.empty_like(u), np.zeros(len(u), dtype=int)
        for k, axis in enumerate(self.axes):
            rows = self.masses.sum(axis=tuple(range(k + 1, len(self.axes)))).reshape(-1, len(axis))
            shares = (rows / rows.sum(axis=1, keepdims=True)).ravel()
            starts, first = np.cumsum(shares) - shares, chosen * len(axis)
            level = starts[first] + u[:, k]
            chosen = np.clip(starts.searchsorted(level, "right") - 1, first, first + len(axis) - 1)
            within = np.clip((level - starts[chosen]) / shares[chosen], 0, 1)
            left, peak, right = (axis.take(chosen - first + i, mode="clip") for i in (-1, 0, 1))
            x[:, k] = np.where(
                within * (right - left) < peak - left,
                left + np.sqrt(within * (right - left) * (peak - left)),
                right - np.sqrt((1 - within) * (right - left) * (right - peak)),
            ).clip(left, right)
        return x

    def _marginal(self, axis: int) -> Prior:
        nodes = self.axes[axis]
        masses = np.moveaxis(self.masses, axis, 0).reshape(len(nodes), -1).sum(axis=1)
        parts = max(_MARGINAL_KNOTS // len(nodes), 1)
        steps = np.arange((len(nodes) - 1) * parts + 1) / parts
        knots = np.unique(np.interp(steps, np.arange(len(nodes)), nodes))
        heights = np.log(np.interp(knots, nodes, masses / volumes((nodes,))))
        ends = float(nodes[0]), float(nodes[-1])
        return Tabulated(knots, heights, *ends, self.shape, role=self.role, origin=self.origin)


def volumes(axes: tuple[Array, ...]) -> Array:
    """The weights of the trapezoid rule."""
    return reduce(np.multiply.outer, [np.convolve(np.diff(axis), [0.5, 0.5]) for axis in axes])
