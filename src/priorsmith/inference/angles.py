"""Parameters that live on a circle, laid out on the line."""

from typing import Any

import numpy as np

from priorsmith.arrays import Array
from priorsmith.priors.base import Prior
from priorsmith.sampling.draws import Draws

_MOST_TURNS = 50


def wrapped(angles: Any) -> Any:
    """Between -π and π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def unwrapped(draws: Draws, name: str) -> Array:
    """A parameter's draws; an angle's within half a turn of their median."""
    if name not in draws.angles:
        return draws[name]
    median = draws.interval(name).median
    return median + wrapped(draws[name] - median)


def turns(prior: Prior) -> Array:
    """Where each turn of the circle that the prior reaches begins, as a column."""
    first, middle, last = np.floor(prior.ppf([1e-9, 0.5, 1 - 1e-9]) / (2 * np.pi))
    counts = np.arange(max(first, middle - _MOST_TURNS), min(last, middle + _MOST_TURNS) + 1)
    return 2 * np.pi * counts[:, None]
