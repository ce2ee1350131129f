"""The update of a prior's draws by weighting and resampling (Eq. 9, 10)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.sampling.checks import as_draws, checked_numbers, is_named, whole
from priorsmith.sampling.draws import Draws, resample_rows
from priorsmith.sampling.weights import effective_size, normalised

_FEWEST_SURVIVORS = 20


def resample(
    draws: Any,
    log_likelihood: Callable[[Any], ArrayLike] | ArrayLike,
    size: int | None = None,
    seed: int = 0,
) -> Any:
    """Equally weighted posterior draws, from draws of the prior.

    Named draws give `Draws`, and an array with one row a draw gives an array. `log_likelihood`
    holds one value a draw, or is a function that returns them when called with all the draws.
    """
    prior = as_draws(draws) if is_named(draws) else checked_numbers(draws, "draws")
    size = len(prior) if size is None else size
    whole(1, size=size)
    whole(0, seed=seed)
    logs = np.asarray(log_likelihood(prior) if callable(log_likelihood) else log_likelihood)
    if logs.shape != (len(prior),) or logs.dtype.kind not in "fiu" or not (logs < np.inf).all():
        raise InputError(
            f"log_likelihood must give one number for each of the {len(prior)} draws, with no "
            "NaN or +inf. Use -inf for a draw that is impossible."
        )
    if isinstance(prior, Draws):
        with np.errstate(divide="ignore"):
            weights = normalised(logs + np.log(prior.weights))
        _check_spread(np.column_stack(list(prior.values.values())), weights)
        return Draws(prior.values, weights, prior.angles).resample(size, seed)
    weights = normalised(logs.astype(float))
    _check_spread(prior.reshape(len(prior), -1), weights)
    return prior[resample_rows(weights, size, np.random.default_rng(seed))]


def _check_spread(points: Array, weights: Array) -> None:
    # Copies from an earlier resampling would pass for many draws.
    copy_of = np.unique(points, axis=0, return_inverse=True)[1].ravel()
    worth = effective_size(np.bincount(copy_of, weights).astype(float))
    if worth < _FEWEST_SURVIVORS - 1e-9:
        raise InputError(
            f"The weights collapse: {len(points)} draws are worth {worth:.1f}, and "
            f"{_FEWEST_SURVIVORS} are needed. Give more draws, or smooth them with "
            "priorsmith.from_draws and pass that prior to priorsmith.fit."
        )
