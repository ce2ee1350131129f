"""The answer in words: is there a signal, and at what period?"""

import math
from collections.abc import Sequence

from priorsmith.gp.hyperposterior import HyperPosterior
from priorsmith.gp.kernels import QuasiPeriodic
from priorsmith.gp.modes import Mode
from priorsmith.gp.periods import DETECTION
from priorsmith.inference.result import Fit
from priorsmith.report.formatting import estimate, percentage, with_unit

Periods = Sequence[tuple[float, float, float]]

_DECISIVE = math.log(1000)
_CLEAR_WINNER = 0.95


def claims_signal(fit: Fit) -> bool:
    return bool(fit.detected and fit.diagnostics.converged and fit.log_bayes_factor >= DETECTION)


def verdict_on_fit(fit: Fit) -> list[str]:
    periods = [signal["period"] for signal in fit.signals]
    return _verdict(fit, fit.diagnostics.converged, _finding(periods, fit.units["time"]), periods)


def verdict_on_hyper(hyper: HyperPosterior) -> list[str]:
    periods = [(mode.period, mode.low, mode.high) for mode in hyper.modes[:1]]
    rotates = any(isinstance(factor, QuasiPeriodic) for factor in hyper.kernel.factors)
    wording = ("quasi-periodic signal", "rotation period") if rotates else ()
    finding = _finding(periods, hyper.data.units["time"], *wording)
    return _verdict(hyper, hyper.converged, finding, periods)


def _bayes_factor(log_value: float) -> str:
    """Written from its log, as the value itself may overflow."""
    if abs(log_value) < _DECISIVE:
        return f"{float(f'{math.exp(log_value):.2g}'):g}"
    return f"about 10^{log_value / math.log(10):.0f}"


def _verdict(
    result: Fit | HyperPosterior, converged: bool, finding: str, periods: Periods
) -> list[str]:
    log_factor = result.log_bayes_factor
    if not converged:
        return ["No verdict: the sampler did not converge, so the numbers below are rough."]
    if math.isnan(log_factor):
        return ["No verdict: an improper prior leaves a posterior, but no evidence."]
    odds = f"Bayes factor against {result.null} alone is {_bayes_factor(log_factor)}"
    unclaimed = " No period is claimed." if periods else ""
    if log_factor < DETECTION:
        needed = _bayes_factor(DETECTION)
        return [f"No signal is detected.{unclaimed}", f"The {odds}; a detection needs {needed}."]
    if not result.detected:
        return [f"The data vary, but not as this model describes.{unclaimed}", f"The {odds}."]
    strength = "decisive" if log_factor >= _DECISIVE else "strong but not decisive"
    return [
        finding,
        f"The evidence is {strength}: the {odds}.",
        *_ambiguity(result.modes),
    ]


def _finding(
    periods: Periods, unit: str | None, signal: str = "signal", period: str = "period"
) -> str:
    if not periods:
        return f"A {signal} is detected."
    listed = " and ".join(
        with_unit(median, unit) + (" (fixed)" if low == high else f" (90%: {interval})")
        for centre, low, high in periods
        for median, interval in [estimate(centre, low, high)]
    )
    if len(periods) == 1:
        return f"A {signal} is detected, with {period} {listed}."
    return f"{len(periods)} signals are detected, with periods {listed}."


def _ambiguity(modes: Sequence[Mode]) -> list[str]:
    if not modes or modes[0].probability >= _CLEAR_WINNER:
        return []
    return [f"Other periods matter: this one has {percentage(modes[0].probability)} probability."]
