"""A user's `bounds`: one pair, or a pair for each parameter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from priorsmith.errors import InputError

Span = tuple[float, float]
#: An end that is None is left to whoever makes the prior.
Bounds = tuple[float | None, float | None] | None


def pair_for_each(bounds: Any, names: Sequence[str]) -> list[Bounds]:
    """From a mapping by name, a list in the order of `names`, or one parameter's own pair."""
    if bounds is None:
        return [None] * len(names)
    if isinstance(bounds, Mapping):
        if unknown := [name for name in bounds if name not in names]:
            raise InputError(f"bounds names {unknown[0]!r}; the prior is on {', '.join(names)}.")
        return [_pair(bounds.get(name)) for name in names]
    pairs = list(bounds) if len(names) > 1 and np.iterable(bounds) else [bounds]
    if len(pairs) != len(names):
        raise InputError(f"Give one pair of bounds, or None, for each of {', '.join(names)}.")
    return [_pair(pair) for pair in pairs]


def _pair(given: Any) -> Bounds:
    if given is None:
        return None
    try:
        low, high = (None if end is None else float(end) for end in given)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"bounds must be a pair (low, high) for each parameter; not {given!r}."
        ) from error
    return low, high


def completed(bounds: Bounds, default: Span) -> Span:
    low, high = bounds or (None, None)
    return default[0] if low is None else low, default[1] if high is None else high
