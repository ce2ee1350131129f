"""A corner plot. Its cells share one Axes, so it fits wherever another plot would."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.gp.hyperposterior import HyperPosterior
from priorsmith.inference.angles import unwrapped
from priorsmith.report.formatting import rounded
from priorsmith.report.plots.axes import PLAIN, axes_or_new, shortened
from priorsmith.report.quantities import Result
from priorsmith.sampling.draws import Draws, quantile

MOST_BY_DEFAULT = 8
_EDGES = np.linspace(0, 1, 37)
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2
_ENCLOSED = (0.9, 0.5)


class _Side(NamedTuple):
    """A parameter's draws and ticks, on a scale from 0 to 1."""

    positions: Array
    ticks: Array
    labels: list[str]


def corner(result: Result, names: Sequence[str] | None = None, *, ax: Axes | None = None) -> Axes:
    """Each pair of parameters in the most probable mode, with angles unwrapped.

    `names` are as in the summary, and by default the first eight that were sampled.
    """
    draws = _top_mode(result)
    chosen = varying(result)[:MOST_BY_DEFAULT] if names is None else list(names)
    if not chosen or not {*chosen} <= {*draws}:
        raise InputError(f"names must be a list of some of {', '.join(draws)}; not {names!r}.")
    count, sides = len(chosen), [_side(draws, name) for name in chosen]
    ax = axes_or_new(ax, (2 + count, 2 + count))
    for column, across in enumerate(sides):
        for row, down in list(enumerate(sides))[column:]:
            bottom = count - 1 - row
            if row == column:
                _draw_margin(ax, across, draws.weights, column, bottom)
            else:
                _draw_pair(ax, across, down, draws.weights, column, bottom)
    steps = np.arange(count + 1)
    lengths = np.minimum(count + 1 - steps, count)
    ax.vlines(steps, 0, lengths, color="0.6", linewidth=0.6, clip_on=False)
    ax.hlines(steps, 0, lengths, color="0.6", linewidth=0.6, clip_on=False)
    ax.set(xlim=(0, count), ylim=(0, count), frame_on=False)
    _label(ax, chosen, sides)
    return ax


def varying(result: Result) -> list[str]:
    return [name for name in result.draws if np.ptp(result.draws[name]) > 0]


def _top_mode(result: Result) -> Draws:
    if isinstance(result, HyperPosterior):
        rows = np.ones(len(result.draws), dtype=bool)
        for name, modes in result.modes_by_period.items():
            inside = rows & modes[0].holds(result.draws[name])
            rows = inside if inside.any() else rows
        return result.draws.take(rows)
    top = result.draws.take(result.in_top_mode)
    values, angles = dict(top.values), set(top.angles)
    for index in range(len(result.signals)):
        own = result.signal_draws(index)
        values |= {result.structure.of_signal(name, index): own[name] for name in own}
        angles |= {result.structure.of_signal(name, index) for name in own.angles}
    return Draws(values, top.weights, frozenset(angles))


def _side(draws: Draws, name: str) -> _Side:
    values = unwrapped(draws, name)
    low, first, last, high = quantile(values, draws.weights, [0.002, 0.05, 0.95, 0.998])
    # A long tail would squeeze the bulk, and its ticks, into a corner of the cell.
    low, high = max(low, first - (last - first)), min(high, last + (last - first))
    if low == high:
        return _Side(np.where(values == low, 0.5, -1), np.array([0.5]), [f"{low:.10g}"])
    ticks = np.array([first, last])
    low, high = low - 0.1 * (high - low), high + 0.1 * (high - low)
    labels = rounded(ticks.tolist(), last - first)
    return _Side((values - low) / (high - low), (ticks - low) / (high - low), labels)


def _draw_margin(ax: Axes, side: _Side, weights: Array, left: int, bottom: int) -> None:
    heights = gaussian_filter(np.histogram(side.positions, _EDGES, weights=weights)[0], 0.8)
    top = bottom + 0.9 * heights / heights.max()
    ax.fill_between(left + _CENTRES, bottom, top, color="C0", alpha=0.6, linewidth=0)


def _draw_pair(
    ax: Axes, across: _Side, down: _Side, weights: Array, left: int, bottom: int
) -> None:
    counts = np.histogram2d(down.positions, across.positions, [_EDGES] * 2, weights=weights)[0]
    heights = gaussian_filter(counts, 1.2)
    tallest_first = np.sort(heights, axis=None)[::-1]
    crossed = np.searchsorted(np.cumsum(tallest_first), np.multiply(_ENCLOSED, heights.sum()))
    levels = np.unique([*tallest_first[crossed], 2 * heights.max()])
    if len(levels) > 1:
        ax.contourf(left + _CENTRES, bottom + _CENTRES, heights, levels, colors=["#b5d3ea", "C0"])


def _label(ax: Axes, names: Sequence[str], sides: Sequence[_Side]) -> None:
    """Names go above the diagonal, where there is room for them."""
    count, small = len(names), {"fontsize": "small", **PLAIN}
    across = [(k + t, s) for k, side in enumerate(sides) for t, s in zip(*side[1:], strict=True)]
    down = [(count - 1 - int(at) + at % 1, text) for at, text in across if at >= 1]
    ax.set_xticks([at for at, _ in across], [text for _, text in across], rotation=90, **small)
    ax.set_yticks([at for at, _ in down], [text for _, text in down], **small)
    for index, name in enumerate(names):
        ax.text(
            index + 0.05, count - index + 0.04, shortened(name), ha="left", va="bottom", **small
        )
