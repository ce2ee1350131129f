"""The hypothesis that there is no signal."""

from collections.abc import Mapping

import numpy as np

from priorsmith.priors.base import Prior
from priorsmith.regression import adapt, climbs
from priorsmith.regression.assign import assign
from priorsmith.regression.estimate import Estimate
from priorsmith.regression.locate import fitting, locate
from priorsmith.regression.noise import StandardNoise
from priorsmith.regression.problem import Problem
from priorsmith.regression.solution import Solution
from priorsmith.regression.solve import solve
from priorsmith.regression.structure import Structure


def null_problem(structure: Structure, priors: Mapping[str, Prior | float]) -> Problem:
    """The same noise and offsets, under the same priors where `priors` has them."""
    noise = structure.noise
    empty = Structure(
        structure.series, noise.plain() if isinstance(noise, StandardNoise) else noise
    )
    shared = {name: priors[name] for name in empty.defaults if name in priors}
    return Problem(empty, assign(empty, shared))


def first_estimate(problem: Problem) -> Estimate:
    series = problem.structure.series
    guess = dict.fromkeys(series.per_group("jitter"), series.scales.scatter)
    return Estimate(problem, climbs.near(problem, guess))


def solve_null(
    structure: Structure,
    priors: Mapping[str, Prior | float],
    rng: np.random.Generator,
    known: Estimate | None = None,
) -> Solution:
    """`known` is a null already settled on these data, perhaps under other priors."""
    problem = null_problem(structure, priors)
    if not isinstance(noise := problem.structure.noise, StandardNoise):
        return solve(locate(problem, rng), rng)
    # Standard noise alone has one peak, so there is nothing to search for.
    if known is None or not noise.adapts:
        start = first_estimate(problem)
    else:
        problem = problem.with_noise(known.problem.structure.noise)
        start = Estimate(problem, climbs.near(problem, known.values, like=known))
    return solve(fitting(adapt.settle(start), rng), rng)
