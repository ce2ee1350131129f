"""Random numbers from a seed."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from priorsmith.arrays import Array
from priorsmith.sampling.checks import whole


def generator(seed: int, purpose: str) -> np.random.Generator:
    """A stream of its own for each purpose, so that none depends on what ran before it."""
    whole(0, seed=seed)
    return np.random.default_rng([seed, *purpose.encode()])


def spread_over_prior(count: int, dimension: int, rng: np.random.Generator) -> Array:
    """Evenly spread standard normal points."""
    points = qmc.Sobol(dimension, rng=rng).random_base2(max(0, int(np.ceil(np.log2(count)))))
    return ndtri(np.clip(points[:count], 1e-9, 1 - 1e-9))
