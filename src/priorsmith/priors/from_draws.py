"""A prior from whatever holds draws: arrays, named columns, a fit or a hyper-posterior."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.errors import InputError
from priorsmith.priors import fitted
from priorsmith.priors.base import Prior
from priorsmith.priors.bounds import Bounds, Span, completed, pair_for_each
from priorsmith.priors.joint import JointDataDriven, JointPrior
from priorsmith.priors.joint_kde import joint_kde
from priorsmith.priors.kde import kde
from priorsmith.priors.reuse import DataDriven, Reuse, before_data
from priorsmith.sampling.checks import as_draws, checked_numbers, is_named, positive

_FAMILIES: dict[str, Callable[..., Prior]] = {
    "kde": kde,
    **{name: partial(fitted.formula, name) for name in fitted.FORMULAS},
    "mixture": fitted.mixture,
}


def from_draws(
    draws: Any,
    weights: ArrayLike | None = None,
    *,
    family: str = "kde",
    bounds: Any = None,
    bandwidth: float = 1.0,
    names: str | Sequence[str] | None = None,
) -> Prior | JointPrior:
    """A `Prior` from draws of one parameter, or a `JointPrior` from draws of several.

    `draws` is an array of shape (n,) or (n, d), named columns, a fit or a hyper-posterior.
    `names` labels an array's columns, and picks among named ones. `bounds` is a pair (low, high);
    for several parameters, a mapping from names to pairs or a list of pairs. A bound left as None
    is the one that the draws show, if any. `bandwidth` multiplies the widths.
    """
    if not isinstance(family, str) or family not in _FAMILIES:
        raise InputError(f"family must be one of {', '.join(_FAMILIES)}; not {family!r}.")
    positive(bandwidth=bandwidth)
    chosen = (names,) if isinstance(names, str) else () if names is None else tuple(names)
    if hasattr(draws, "draws") and hasattr(draws, "priors"):
        return _from_posterior(draws, weights, family, bounds, bandwidth, chosen)
    if is_named(draws):
        named = as_draws(draws, weights, chosen)
        chosen, weights = tuple(named), named.weights
        draws = np.column_stack([named[name] for name in chosen])
    points = checked_numbers(draws, "draws")
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim > 2 or points.shape[1] > len(points):
        raise InputError(f"Give one row a draw and one column a parameter; not {points.shape}.")
    chosen = chosen or tuple(f"x{axis}" for axis in range(points.shape[1]))
    pairs, margin = pair_for_each(bounds, chosen), _FAMILIES[family]
    if points.shape[1] == len(chosen) == 1:
        return margin(points[:, 0], weights, bounds=pairs[0], bandwidth=bandwidth)
    return joint_kde(
        points, weights, names=chosen, bounds=pairs, bandwidth=bandwidth, margin=margin
    )


def _from_posterior(
    result: Any, weights: Any, family: str, bounds: Any, bandwidth: float, names: tuple[str, ...]
) -> DataDriven | JointDataDriven:
    free = {name: prior for name, prior in result.priors.items() if isinstance(prior, Prior)}
    if not names or not set(names) <= set(free):
        raise InputError(f"Set names to one or more of the free parameters: {', '.join(free)}.")
    fingerprint = result.data.fingerprint
    bases = {name: before_data(free[name], fingerprint) for name in names}
    pairs = {
        name: _within(bases[name], pair)
        for name, pair in zip(names, pair_for_each(bounds, names), strict=True)
    }
    density = from_draws(
        result.draws, weights, family=family, bounds=pairs, bandwidth=bandwidth, names=names
    )
    memory, origin = (Reuse("full"), fingerprint), f"draws of {', '.join(names)}"
    if isinstance(density, JointPrior):
        return JointDataDriven(density, bases, *memory, origin=origin)
    return DataDriven(density, bases[names[0]], density, *memory, origin=origin)


def _within(base: Prior, bounds: Bounds) -> Span:
    """The base's support, unless narrowed: an evidence is reweighted to all of it."""
    lowest, highest = base.support()
    low, high = completed(bounds, (lowest, highest))
    return max(low, lowest), min(high, highest)
