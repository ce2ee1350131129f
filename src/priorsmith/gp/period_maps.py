"""Scans for each period of any kernel, one after another."""

from dataclasses import replace

import numpy as np

from priorsmith.arrays import Array
from priorsmith.compute.gram import Columns
from priorsmith.gp.harmonic import LENGTH_SCALE
from priorsmith.gp.kernels import scales_along
from priorsmith.gp.process import Process
from priorsmith.gp.scan import PeriodMap, scan
from priorsmith.priors.base import Prior
from priorsmith.regression.problem import Priors
from priorsmith.regression.series import Series
from priorsmith.regression.signal import dense_columns

_HARMONICS_REMOVED = 5
_TREND_DEGREE = 12


def period_maps(process: Process, priors: Priors) -> dict[str, list[PeriodMap]]:
    """For each free period, a scan of what the earlier periods leave.

    A slow term can drown the period, so a kernel that has one gets a second scan, with no trend.
    """
    maps: dict[str, list[PeriodMap]] = {}
    series, found = process.structure.series, []
    for factor, names in sorted(process.cycles, key=lambda c: _is_free(priors, c[1]["period"])):
        x, base = series.x.reshape(len(series), -1)[:, factor.axis], priors[names["period"]]
        if not isinstance(base, Prior):
            found.append(_waves(x, 1 / base))
            continue
        removals = [found]
        if len(process.kernel.terms) > 1 and not process.repeats:
            degree = min(_TREND_DEGREE, len(x) // 10)
            trend = np.polynomial.legendre.legvander(2 * (x - x.min()) / np.ptp(x) - 1, degree)
            removals.append([*found, trend])
        length_scale = priors[names["length_scale"]] if process.structure.signal else LENGTH_SCALE
        maps[names["period"]] = own = [
            scan(
                _along(_less(series, columns), factor.axis), base, process.scan_noise, length_scale
            )
            for columns in removals
        ]
        if not process.repeats:
            # Such a kernel has its own account of variation slower than the range.
            own[-1] = replace(own[-1], is_slower=False, drifts=False)
        found.append(_waves(x, own[-1].peaks[0]))
    return maps


def _is_free(priors: Priors, name: str) -> bool:
    return isinstance(priors[name], Prior)


def _waves(x: Array, frequency: float) -> Array:
    harmonics = int(np.clip(len(x) // 15, 1, _HARMONICS_REMOVED))
    return dense_columns(Columns(np.array([[frequency]]), harmonics), x - x.min())[0]


def _less(series: Series, columns: list[Array]) -> Series:
    """Without the least-squares fit of these columns."""
    if not columns:
        return series
    design = np.hstack([np.eye(series.n_groups)[series.group], *columns])
    weights = (series.variance + 0.01 * series.scales.scatter**2) ** -0.5
    fitted = design @ np.linalg.lstsq(design * weights[:, None], series.y * weights)[0]
    return replace(series, y=series.y - fitted + series.scales.centres[series.group])


def _along(series: Series, axis: int) -> Series:
    if series.x.ndim == 1:
        return series
    ordered = series.take(np.argsort(series.x[:, axis], kind="stable"))
    return replace(ordered, x=ordered.x[:, axis].copy(), scales=scales_along(series.scales, axis))
