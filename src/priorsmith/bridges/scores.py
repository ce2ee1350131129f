"""A parametrisation for gradient samplers: standard normal scores, mapped through each prior.

A density that is constant within cells has no useful gradient, but its quantile function is
continuous, with a slope of 1 / density. The guides only choose where chains start: their
correction is a staircase, which would spoil a trajectory.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from priorsmith.arrays import Array
from priorsmith.bridges.guided import Guided, from_cube
from priorsmith.priors.joint import JointPrior

# The cube's faces may map to infinity.
_EDGE = 2.0**-53
_STEP = 1e-5


def site(guided: Guided) -> str:
    """The name of the scores in a model."""
    return f"{guided.names[0]}_scores"


def values_and_jacobian(guided: Guided, scores: Array) -> tuple[Array, Array]:
    """The parameters at one vector of scores, and their derivatives with a row for each."""
    # A trajectory that diverges may bring NaN. Its normal density rejects it.
    scores = np.nan_to_num(np.asarray(scores, dtype=float)).clip(-30, 30)
    levels, size = _levels(scores), len(scores)
    x, jacobian = np.empty(size), np.zeros((size, size))
    for at, prior, _ in guided.blocks:
        x[at] = from_cube(prior, levels[at])
        if isinstance(prior, JointPrior):
            steps = _STEP * np.eye(len(prior.names))
            above, below = prior.transform(_levels(scores[at] + np.array([steps, -steps])))
            jacobian[at, at] = (above - below).T / (2 * _STEP)
        elif (log_density := prior.logpdf(x[at])) > -700:
            jacobian[at, at] = np.exp(-(scores[at] ** 2) / 2 - log_density) / np.sqrt(2 * np.pi)
    return x, jacobian


def starting_scores(guided: Guided, chains: int, seed: int) -> Array:
    """The scores of draws of the guides, one a row."""
    levels = guided.starting_levels(chains, seed)
    for at, prior, guide in guided.blocks:
        if guide is not prior and not isinstance(prior, JointPrior):
            levels[:, at] = prior.cdf(from_cube(guide, levels[:, at]))
    return ndtri(levels.clip(_EDGE, 1 - _EDGE))


def _levels(scores: Array) -> Array:
    return ndtr(scores).clip(_EDGE, 1 - _EDGE)
