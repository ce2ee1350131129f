"""A fit's parameters as a LaTeX table."""

from priorsmith.inference.result import Fit
from priorsmith.report.formatting import rounded, shorter_side, sides
from priorsmith.report.latex_text import escaped
from priorsmith.report.quantities import grouped
from priorsmith.report.verdict import verdict_on_fit
from priorsmith.sampling.draws import Interval


def parameter_table(fit: Fit) -> str:
    lines = [f"% {escaped(sentence)}" for sentence in verdict_on_fit(fit)[:1]]
    lines += [r"\begin{tabular}{lll}", r"\hline", r"Parameter & Median and 90\% interval & Unit \\"]
    for title, group in grouped(fit).items():
        if group:
            lines += [r"\hline", rf"\multicolumn{{3}}{{l}}{{\emph{{{escaped(title)}}}}} \\"]
        lines += [
            rf"{escaped(name)} & ${_value(interval)}$ & {_unit(unit)} \\[2pt]"
            for name, interval, unit in group
        ]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


def _unit(unit: str) -> str:
    return r"$M_\mathrm{Jup}$" if unit == "M_Jup" else escaped(unit)


def _value(interval: Interval) -> str:
    numbers = rounded([interval.median, *sides(*interval)], shorter_side(*interval))
    median, below, above = (number.partition("e")[0] for number in numbers)
    value = median if interval.low == interval.high else f"{{{median}}}^{{+{above}}}_{{-{below}}}"
    # All three have one exponent, if any.
    exponent = numbers[0].partition("e")[2]
    return rf"({value}) \times 10^{{{int(exponent)}}}" if exponent else value
