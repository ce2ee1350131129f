"""Markov chains that find how far a curved density really reaches.

Importance sampling cannot see mass that its proposal never visits. Chains on a hotter density
creep along each ridge, beyond where the density itself has any.
"""

from collections.abc import Callable

import numpy as np

from priorsmith.arrays import Array
from priorsmith.sampling import proposals
from priorsmith.sampling.draws import resample_rows
from priorsmith.sampling.mixture import Mixture

POWER = 0.5
_MOST_STAGES = 16
_STEPS = 12


def wander(
    log_density: Callable[[Array], Array], mixture: Mixture, z: Array, rng: np.random.Generator
) -> tuple[Array, Mixture]:
    """Chains from the points `z`, and a mixture fitted to where they end."""
    z, heights = z.copy(), POWER * log_density(z)
    count, dimension = z.shape
    chains, unguided = np.arange(count), np.zeros_like(z)
    reaches = []
    for stage in range(_MOST_STAGES):
        shares = mixture.shares(z, unguided)
        for step in range(_STEPS):
            jumps = step % 4 == 3
            # A walk takes its shape from a component that is chosen by its share of the point.
            chosen = (shares[:, :-1].cumsum(axis=1) < rng.random((count, 1))).sum(axis=1)
            chosen = np.minimum(chosen, len(mixture) - 1)
            if jumps:
                trial = rng.permutation(mixture.draw(count, rng))
            else:
                lengths = 3 / np.sqrt(dimension) * 10 ** rng.uniform(-0.8, 0.1, (count, 1))
                noise = lengths * rng.standard_normal(z.shape)
                trial = z + np.einsum("nij,nj->ni", mixture.factors[chosen], noise)
            trial_heights, trial_shares = (
                POWER * log_density(trial),
                mixture.shares(trial, unguided),
            )
            with np.errstate(divide="ignore", invalid="ignore"):
                walk = np.log(trial_shares[chains, chosen] / shares[chains, chosen])
                odds = (
                    trial_heights
                    - heights
                    + (shares[:, -1] - trial_shares[:, -1] if jumps else walk)
                )
            moved = odds > -rng.standard_exponential(count)
            z[moved], heights[moved] = trial[moved], trial_heights[moved]
            shares[moved] = trial_shares[moved]
        # Chains multiply where the density is high for how few of them are there: at the frontier.
        mixture = proposals.covering(mixture, z, rng)
        shortfall = heights - mixture.logpdf(z)
        kept = resample_rows(np.exp(np.minimum(shortfall - np.median(shortfall), 1.5)), count, rng)
        z, heights = z[kept], heights[kept]
        reaches.append(np.ptp(np.quantile(z, [0.005, 0.995], axis=0), axis=0))
        if stage >= 3 and (reaches[-1] < 1.15 * np.max(reaches[:-2], axis=0)).all():
            break
    return z, mixture
