"""The base prior on a period, and warnings about where its posterior lies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorsmith.errors import InputError
from priorsmith.gp.modes import Mode, keeps_time_with_nights
from priorsmith.gp.scan import PeriodMap
from priorsmith.priors.base import Prior
from priorsmith.priors.standard import LogUniform, as_prior, restricted
from priorsmith.regression.assign import plain
from priorsmith.regression.series import Series

DETECTION = np.log(10)


def with_range(given: Mapping[str, Any] | None, period_range: Any) -> dict[str, Any]:
    """`given` priors, with those on periods confined to the range."""
    priors = dict(given or {})
    if period_range is None:
        return priors
    try:
        low, high = (float(bound) for bound in period_range)
    except (TypeError, ValueError) as error:
        raise InputError("The period range must be two numbers, such as (1, 2000).") from error
    if not 0 < low < high < np.inf:
        raise InputError(
            f"The period range needs 0 < low < high, both finite; not {low:g} to {high:g}."
        )
    priors.setdefault(
        "period", LogUniform(low, high, role="weakly informative", origin="period range")
    )
    for name in [name for name in priors if plain(name) == "period"]:
        prior = as_prior(priors[name], name)
        if isinstance(prior, Prior) and prior.proper:
            if prior.role == "data-driven" and restricted(prior, low, high, name) is not prior:
                raise InputError(
                    "A data-driven prior is final: set the period range when making it."
                )
            priors[name] = restricted(prior, low, high, name)
        elif isinstance(prior, float) and not low <= prior <= high:
            raise InputError(f"{name} is fixed at {prior:g}, outside the period range.")
    return priors


def is_detection(log_bayes_factor: float, period_map: PeriodMap | None) -> bool:
    return log_bayes_factor >= DETECTION and not (period_map and period_map.is_slower)


def period_warnings(
    modes: tuple[Mode, ...],
    support: tuple[float, float],
    period_map: PeriodMap | None,
    series: Series,
    log_bayes_factor: float,
) -> list[str]:
    low, high = support
    if period_map and period_map.drifts and not is_detection(log_bayes_factor, period_map):
        return [
            f"The data vary more slowly than the longest period in the range ({high:g}), so no "
            "period is claimed. Widen the range, or remove the trend."
        ]
    warnings, top = [], modes[0]
    width = top.high - top.low
    for bound, gap in ((low, top.low - low), (high, high - top.high)):
        if gap < 0.25 * width and log_bayes_factor > 0:
            warnings.append(
                f"The posterior's mass is at the edge of the period range ({bound:g}). "
                "The true period may lie outside it: widen the range."
            )
    if top.period > series.span and log_bayes_factor > DETECTION:
        warnings.append("The period is longer than the span of the data: no whole cycle was seen.")
    if log_bayes_factor > DETECTION and keeps_time_with_nights(top, series):
        warnings.append(
            "The period is a day or a whole fraction of one, and the data were taken nightly. "
            "Airmass, or observers at different longitudes, give such a signal: check that it "
            "belongs to the source."
        )
    return warnings
