"""A period's posterior, and the priors that led to a posterior."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.gp.hyperposterior import HyperPosterior
from priorsmith.gp.modes import Mode, find_modes
from priorsmith.inference.angles import turns
from priorsmith.priors.base import Prior
from priorsmith.priors.reuse import DataDriven
from priorsmith.regression.assign import plain
from priorsmith.report.formatting import estimate
from priorsmith.report.plots.axes import PLAIN, axes_or_new, labelled
from priorsmith.report.plots.binned import Masses, draw_binned, smoothed
from priorsmith.report.quantities import Result, unit_of

_MOST_MARKED = 6
# Shares of the axis.
_MARGIN, _LABEL_ROOM = 0.02, 0.035


def periods(result: Result, signal: int = 0, *, ax: Axes | None = None) -> Axes:
    """The posterior and the prior of a period, with its aliases and multiples marked."""
    if not (name := free_period(result, signal)):
        raise InputError(f"There is no free period for signal {signal}. Try plots.priors.")
    prior = result.priors[name]
    assert isinstance(prior, Prior)
    if isinstance(result, HyperPosterior):
        modes = result.modes_by_period[name]
    elif result.structure.count > 1:
        draws = result.draws
        modes = find_modes(draws[name], draws.weights, result.structure.series, prior.support())
    else:
        modes = result.modes
    ax = _draw(ax, {"prior": prior}, result, name, is_period=True)
    _mark(ax, modes)
    return ax


def priors(source: Result | Prior, name: str = "period", *, ax: Axes | None = None) -> Axes:
    """Base prior, guide, prior and posterior of a parameter: as many of them as there are."""
    if isinstance(source, Prior):
        prior, result = source, None
    else:
        result, free = source, [n for n, p in source.priors.items() if isinstance(p, Prior)]
        if name not in free:
            raise InputError(f"name must be one of {', '.join(free)}; not {name!r}.")
        found = source.prior(name) if isinstance(source, HyperPosterior) else source.priors[name]
        assert isinstance(found, Prior)
        prior = found
    steps = (
        {"base prior": prior.base, "guide": prior.guide} if isinstance(prior, DataDriven) else {}
    )
    is_period = plain(name) == "period"
    return _draw(ax, steps | {"prior": prior}, result, name, is_period=is_period)


def free_period(result: Result, signal: int) -> str | None:
    """What the draws call this signal's period, unless it is fixed or there is none."""
    if isinstance(result, HyperPosterior):
        return dict(enumerate(result.modes_by_period)).get(signal)
    name = result.name_in_draws("period", signal)
    return name if result.modes and isinstance(result.priors.get(name), Prior) else None


def _draw(
    ax: Axes | None,
    steps: Mapping[str, Prior],
    result: Result | None,
    name: str,
    *,
    is_period: bool,
) -> Axes:
    curves: dict[str, Masses] = {}
    reach: list[float] = []
    angles = result.draws.angles if result else frozenset()
    for label, prior in steps.items():
        # An improper prior has no probabilities, nor has one saved as a mere description.
        with suppress(InputError):
            reach += prior.interval(0.999)
            curves[label] = partial(_prior_masses, prior, name in angles)
    if result:
        reach += result.draws.quantile(name, [1e-4, 1 - 1e-4]).tolist()
    if not reach:
        raise InputError("This prior has no probabilities to plot. Give it bounds.")
    low, high = (0.0, 2 * np.pi) if name in angles else (min(reach), max(reach))
    log = low > 0 and (is_period or high > 30 * low) and name not in angles
    unit = ""
    if result:
        values = result.draws[name]
        widest = 0.02 * (values * np.log(high / low) if log else np.full(len(values), high - low))
        if is_period:
            # The likelihood has real structure down to a fraction of a cycle over the span.
            widest = np.clip(0.1 * values**2 / result.data.span, widest / 8, widest)
        support = (low, high) if name in angles else steps["prior"].support()
        curves["posterior"] = smoothed(values, result.draws.weights, widest, support)
        unit = unit_of(result, name)
    ends = np.log([low, high]) if log else np.array([low, high])
    ends += np.array([-1, 1]) * _MARGIN * (np.ptp(ends) or 1)
    ax = axes_or_new(ax)
    draw_binned(ax, curves, tuple(np.exp(ends) if log else ends), log=log)
    ax.set_xlabel(labelled("period" if is_period else name, unit), **PLAIN)
    return ax


def _prior_masses(prior: Prior, is_angle: bool, edges: Array) -> Array:
    if not is_angle:
        return np.diff(prior.cdf(edges))
    unrolled = np.clip(edges, 0, 2 * np.pi) + turns(prior)
    return np.diff(prior.cdf(unrolled.ravel()).reshape(unrolled.shape)).sum(axis=0)


def _mark(ax: Axes, modes: Sequence[Mode]) -> None:
    """Names the first mode and its relatives, as far as there is room in the view."""
    marked = [*modes[:1], *(mode for mode in modes[1:] if mode.relation)][:_MOST_MARKED]
    labels = []
    for mode in marked:
        ax.axvline(mode.period, color="0.8", linewidth=0.6, zorder=0)
        words = mode.relation or f"P = {estimate(mode.period, mode.low, mode.high)[0]}"
        label = ax.annotate(
            words,
            (mode.period, 1),
            (3, -3),
            xycoords=ax.get_xaxis_transform(),
            textcoords="offset points",
            rotation=90,
            va="top",
            ha="left",
            fontsize="small",
            annotation_clip=True,
            **PLAIN,
        )
        label.set_in_layout(False)
        labels.append(label)

    def thin_out(ax: Axes) -> None:
        room, taken = _LABEL_ROOM * abs(np.log(np.divide(*ax.get_xlim()))), list[float]()
        for mode, label in zip(marked, labels, strict=True):
            label.set_visible(all(abs(np.log(mode.period / other)) > room for other in taken))
            taken += [mode.period] * label.get_visible()

    ax.callbacks.connect("xlim_changed", thin_out)
    thin_out(ax)
