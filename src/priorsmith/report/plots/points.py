"""Data points on a plot: a colour for each group, and a cross for each distrusted point."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from priorsmith.arrays import Array, Mask
from priorsmith.data import Observations
from priorsmith.data.inputs import group_number
from priorsmith.report.plots.axes import PLAIN, add_legend, labelled
from priorsmith.report.quantities import Result, units_of

_MOST_WITH_BARS = 2000
_MOST_IN_LEGEND = 12
_MARKERS = "osD^v"


def rows_of(data: Observations, group: str | None) -> Mask:
    """The mask of one group's points, or of all."""
    if group is None:
        return np.ones(len(data), dtype=bool)
    return data.group_index == group_number(data, group)


def draw_points(
    ax: Axes,
    result: Result,
    x: Array,
    y: Array,
    name: str,
    *,
    group: str | None = None,
    gains: Array | float = 1.0,
) -> None:
    """`name` labels the values, whose errors are divided by `gains`."""
    data, entries = result.data, list[tuple[Any, str]]()
    shown, wild = rows_of(data, group), np.isin(np.arange(len(data)), result.distrusted)
    trusted, few = shown & ~wild, shown.sum() <= _MOST_WITH_BARS
    errors = data.error / np.abs(gains) if few and data.error is not None else None
    for index in np.unique(data.group_index[trusted]):
        rows = trusted & (data.group_index == index)
        drawn = ax.errorbar(
            x[rows],
            y[rows],
            None if errors is None else errors[rows],
            linestyle="none",
            elinewidth=0.5,
            color=f"C{index}",
            marker=_MARKERS[index % len(_MARKERS)],
            markersize=3.5 if few else 1.2,
            markeredgewidth=0,
            alpha=0.75 if few else 0.3,
            rasterized=not few,
        )
        if 1 < data.n_groups <= _MOST_IN_LEGEND:
            entries.append((drawn, data.groups[index]))
    if (rows := shown & wild).any():
        # One wild point must not squash the others, so those far away sit at the edge.
        others = y[~wild]
        room = 0.15 * np.ptp(others)
        near = np.clip(y[rows], others.min() - room, others.max() + room)
        label = "distrusted" + " (at edge)" * bool((near != y[rows]).any())
        entries.append((ax.plot(x[rows], near, "x", color="C3", label=label)[0], label))
    add_legend(ax, entries)
    unit = units_of(result)["value"]
    ax.set_ylabel(labelled(name, unit), **PLAIN)
    if unit == "mag":
        ax.yaxis.set_inverted(True)
