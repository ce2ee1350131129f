"""Jeffreys's rule: a density proportional to the root of the Fisher information's determinant."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.priors.base import Prior
from priorsmith.priors.bounds import Bounds, Span, completed, pair_for_each
from priorsmith.priors.classical.fisher import Likelihood
from priorsmith.priors.classical.joints import Independent
from priorsmith.priors.classical.normalise import Density, middle
from priorsmith.priors.joint import JointPrior
from priorsmith.sampling.checks import finite

_STEP = 1e-4
_MOST_DOUBLES = 500_000
_MOST_NODES = 30_000
# Below this determinant of the correlations, what is left is rounding.
_SINGULAR = 1e-13


@dataclass(frozen=True)
class _Axis:
    """A parameter of the prior. `transform` takes it to the likelihood's parameter `target`."""

    name: str
    target: str
    transform: Callable[[Array], Array]
    domain: Span
    bounds: Span

    def room(self, x: Array) -> Array:
        """The scale that a step must stay well within."""
        to_edge = np.minimum(x - self.domain[0], self.domain[1] - x)
        return np.minimum(to_edge, self.bounds[1] - self.bounds[0])


@dataclass(frozen=True)
class _Rule:
    likelihood: Likelihood
    axes: tuple[_Axis, ...]
    fixed: Mapping[str, float]

    def prior(self, form: str) -> Prior | JointPrior:
        names, bounds = tuple(a.name for a in self.axes), tuple(a.bounds for a in self.axes)
        origin = f"Jeffreys's rule for {', '.join(names)} of {self.likelihood.name}{form}"
        density = Density(self.log_density, names, bounds, "Jeffreys", "uninformative", origin)
        return replace(density, budget=_MOST_NODES).normalised()[0]

    def alone(self, axis: _Axis) -> "_Rule":
        """With the other parameters held in the middle of their bounds."""
        others = (other for other in self.axes if other is not axis)
        held = {a.target: float(a.transform(np.array([middle(*a.bounds)]))[0]) for a in others}
        return _Rule(self.likelihood, (axis,), {**self.fixed, **held})

    def log_density(self, points: Array) -> Array:
        chunks = min(len(points), len(points) * self.likelihood.doubles // _MOST_DOUBLES + 1)
        return np.concatenate([self._log_root(part) for part in np.array_split(points, chunks)])

    def _log_root(self, points: Array) -> Array:
        room = np.column_stack([a.room(x) for a, x in zip(self.axes, points.T, strict=True)])
        inside, result = (room > 0).all(axis=1), np.full(len(points), np.nan)
        if inside.any():
            matrices = self._information(points[inside], room[inside])
            roots = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
            tie = np.linalg.det(np.nan_to_num(matrices / roots[:, :, None] / roots[:, None, :]))
            tie = np.where(tie < _SINGULAR, 0, tie)
            result[inside] = np.log(roots).sum(axis=1) + np.log(tie) / 2
        return result

    def _information(self, points: Array, room: Array) -> Array:
        """Steps adapt until each is a small part of its room and of its own standard error."""
        least = 2 * np.spacing(np.abs(points))
        steps = np.maximum(_STEP * np.minimum(room, np.maximum(np.abs(points), 1)), least)
        matrices, rows = np.empty((*points.shape, points.shape[1])), np.arange(len(points))
        for _ in range(5):
            matrices[rows] = self._differenced(points[rows], steps[rows])
            errors = np.diagonal(matrices, axis1=1, axis2=2) ** -0.5
            wanted = np.maximum(_STEP * np.fmin(room, errors), least)
            wanted = np.where(np.isfinite(wanted), wanted, steps)
            rows = np.flatnonzero((np.abs(np.log10(wanted / steps)) > 1).any(axis=1))
            if not len(rows):
                break
            steps[rows] = wanted[rows]
        return matrices

    def _differenced(self, points: Array, steps: Array) -> Array:
        moves = [steps * unit for unit in np.eye(len(self.axes))]
        pairs = [(self._values(points - move), self._values(points + move)) for move in moves]
        taken = (points + steps) - (points - steps)
        matrices = self.likelihood.information(self._values(points), pairs)
        return matrices / taken[:, :, None] / taken[:, None, :]

    def _values(self, points: Array) -> dict[str, Array]:
        free = {a.target: a.transform(x) for a, x in zip(self.axes, points.T, strict=True)}
        return {name: np.full(len(points), value) for name, value in self.fixed.items()} | free


def jeffreys_prior(
    likelihood: Likelihood,
    name: str | Sequence[str],
    bounds: Any,
    form: str,
    transform: Mapping[str, Any],
    given: Mapping[str, float],
) -> Prior | JointPrior:
    names = (name,) if isinstance(name, str) else tuple(name)
    if form not in ("joint", "independence"):
        raise InputError(f'form must be "joint" or "independence"; not {form!r}.')
    maps = _maps(names, transform)
    targets = [target for target, _ in maps]
    fixed = _fixed(likelihood, targets, given)
    # Any valid value of a free parameter will do, to find the domain of another.
    others = {target: likelihood.defaults[target] or 0.75 for target in targets} | fixed
    axes, pairs = [], pair_for_each(bounds, names)
    for own, (target, function), pair in zip(names, maps, pairs, strict=True):
        with np.errstate(all="ignore"):
            known = None if own in transform else likelihood.domain(target, others)
        span = _span(own, pair, known, likelihood.natural_bounds(own))
        domain = known or (0.0 if span[0] >= 0 else -np.inf, np.inf)
        axes.append(_Axis(own, target, function, domain, span))
    rule = _Rule(likelihood, tuple(axes), fixed)
    if len(axes) == 1 or form == "joint":
        return rule.prior(", joint form" * (len(axes) > 1))
    margins = tuple(cast(Prior, rule.alone(axis).prior("")) for axis in axes)
    origin = f"Jeffreys's rule for {', '.join(names)} of {likelihood.name}, independence form"
    return Independent(margins, names=names, role="uninformative", origin=origin)


def _maps(names: tuple[str, ...], transform: Any) -> list[tuple[str, Callable[[Array], Array]]]:
    if not isinstance(transform, Mapping) or not all(
        name in names and isinstance(pair, tuple) and len(pair) == 2 and callable(pair[1])
        for name, pair in transform.items()
    ):
        raise InputError(
            "transform maps a name of the prior to a parameter and the function that gives it, "
            'as in {"variance": ("scale", np.sqrt)}.'
        )
    return [transform.get(name, (name, np.asarray)) for name in names]


def _fixed(likelihood: Likelihood, free: list[str], given: Mapping[str, float]) -> dict[str, float]:
    defaults, named = likelihood.defaults, [*free, *given]
    if unknown := [name for name in named if name not in defaults]:
        raise InputError(
            f"{likelihood.name} has no parameter {unknown[0]!r}. It has: {', '.join(defaults)}."
        )
    if not free or len(set(named)) < len(named):
        raise InputError("Name one parameter or more, each once, and do not also fix them.")
    finite(**given)
    fixed = {name: given.get(name, value) for name, value in defaults.items() if name not in free}
    if missing := [name for name, value in fixed.items() if value is None]:
        raise InputError(f"Fix the other parameters by keyword: {'=..., '.join(missing)}=...")
    return cast(dict[str, float], fixed)


def _span(name: str, pair: Bounds, domain: Span | None, natural: Span | None) -> Span:
    if pair is None:
        if span := natural or domain:
            return span
        raise InputError(f"The range of {name} is not known. Give bounds; they may be infinite.")
    lowest, highest = domain or (-np.inf, np.inf)
    low, high = completed(pair, (lowest, highest))
    if not lowest <= low < high <= highest:
        raise InputError(
            f"The bounds of {name} must rise, and lie between {lowest:g} and {highest:g}; "
            f"not {pair!r}."
        )
    return low, high
