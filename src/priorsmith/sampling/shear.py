"""Straightens a curved ridge, by taking a polynomial of some axes off each of the others.

Such a shear keeps volumes, so a density in the new coordinates has the same integral.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priorsmith.arrays import Array

_WORTH_A_SHEAR = 0.12  # the drop in an axis's log width
_WORTH_A_TERM = 0.03
_MOST_TERMS = 14
_FAR = 8.0  # standard deviations, beyond which a polynomial is held constant


class _Step(NamedTuple):
    axis: int
    terms: list[tuple[int, ...]]
    coefficients: Array


@dataclass(frozen=True, eq=False)
class Shear:
    """Each step reads only axes that no earlier step has changed."""

    centre: Array
    scale: Array
    steps: list[_Step]

    def straighten(self, z: Array) -> Array:
        return self._apply(z, self.steps, -1)

    def restore(self, z: Array) -> tuple[Array, Array]:
        """The original coordinates, and the log Jacobian."""
        return self._apply(z, self.steps[::-1], 1), np.zeros(len(z))

    def _apply(self, z: Array, steps: list[_Step], sign: int) -> Array:
        z = z.copy()
        for axis, terms, coefficients in steps:
            standard = np.clip((z - self.centre) / self.scale, -_FAR, _FAR)
            z[:, axis] += sign * self.scale[axis] * (_products(standard, terms) @ coefficients)
        return z


def fit_shear(points: Array, untouched: Iterable[int] = ()) -> Shear | None:
    """None if the points lie on no curve."""
    centre, scale = points.mean(axis=0), points.std(axis=0) + 1e-300
    standard = (points - centre) / scale
    remaining = sorted(set(range(points.shape[1])) - set(untouched))
    steps = []
    while len(remaining) > 1:
        gain, step = max(
            (_best_step(standard, axis, remaining) for axis in remaining), key=lambda s: s[0]
        )
        if gain < _WORTH_A_SHEAR:
            break
        steps.append(step)
        remaining.remove(step.axis)
    return Shear(centre, scale, steps) if steps else None


def _best_step(standard: Array, axis: int, axes: list[int]) -> tuple[float, _Step]:
    """Forward selection of quadratic and cubic terms, beyond the linear ones."""
    others = [other for other in axes if other != axis]
    terms: list[tuple[int, ...]] = [(), *((i,) for i in others)]
    curved: list[tuple[int, ...]] = [(i, j) for i in others for j in others if i <= j]
    curved += [(i, i, j) for i in others for j in others if i == j or len(others) < 5]
    linear = np.linalg.qr(_products(standard, terms))[0]
    columns = np.column_stack([_products(standard, curved), standard[:, axis]])
    columns -= linear @ (linear.T @ columns)
    gram, total = columns.T @ columns, 0.0
    for _ in range(_MOST_TERMS):
        explained = gram[-1, :-1] ** 2 / np.maximum(gram.diagonal()[:-1] * gram[-1, -1], 1e-9)
        best = int(explained.argmax())
        gain = -0.5 * np.log(max(1 - explained[best], 1e-12))
        if gain < _WORTH_A_TERM:
            break
        terms.append(curved[best])
        total += gain
        gram = gram - np.outer(gram[best], gram[best]) / gram[best, best]
    coefficients = np.linalg.lstsq(_products(standard, terms), standard[:, axis])[0]
    return total, _Step(axis, terms, np.asarray(coefficients, dtype=float))


def _products(standard: Array, terms: list[tuple[int, ...]]) -> Array:
    return np.column_stack([standard[:, list(term)].prod(axis=1) for term in terms])
