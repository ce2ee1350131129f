"""The words and tables of a sensitivity analysis, with the answer first."""

import math

from priorsmith.inference.shifts import Row, Sensitivity
from priorsmith.report.formatting import estimate, percentage, with_error
from priorsmith.report.sections import Section, as_text


def summarise_sensitivity(result: Sensitivity) -> str:
    return as_text(sensitivity_sections(result))


def sensitivity_sections(result: Sensitivity) -> list[Section]:
    first, *others = result.rows
    heading = ("prior", "method", "ln Z", "change", "ln Z, reused", "top mode", "effective draws")
    rows = [_overview(row, first) for row in result.rows]
    notes = [f"{row.label}: not reweighted, as {row.reason}." for row in others if row.reason]
    if any(math.isfinite(row.log_evidence_reused) for row in result.rows):
        notes.append("A reused ln Z counts the data twice: do not compare models by it.")
    return [
        Section(lines=_largest(others)),
        Section("Evidence (± Monte Carlo error)", rows, heading),
        _parameters(result),
        Section(lines=[*notes, *result.notes]),
    ]


def _largest(rows: list[Row]) -> list[str]:
    moves = [
        (abs(found.shift), name, row.label)
        for row in rows
        for name, found in row.parameters.items()
        if math.isfinite(found.shift)
    ]
    if not moves:
        return []
    size, name, label = max(moves)
    return [
        f'The largest shift is {size:.2f} posterior standard deviations: {name}, under "{label}".'
    ]


def _overview(row: Row, first: Row) -> tuple[str, ...]:
    change = row.log_evidence - first.log_evidence
    comparable = row is not first and row.held_out == first.held_out and math.isfinite(change)
    probability, error = row.top_mode_probability, row.top_mode_probability_error
    return (
        row.label,
        row.method,
        with_error(row.log_evidence, row.log_evidence_error) + " (held-out rows)" * row.held_out,
        f"{change:+z.2f}" if comparable else "",
        with_error(row.log_evidence_reused, row.log_evidence_reused_error),
        f"{percentage(probability)} ± {error:.1%}" if math.isfinite(probability) else "",
        f"{row.ess:,.0f}" if math.isfinite(row.ess) else "",
    )


def _parameters(result: Sensitivity) -> Section:
    lines = []
    for name in result.rows[0].parameters:
        for row in result.rows:
            if found := row.parameters.get(name):
                is_fit = row.method == "fit"
                moved = f"{found.shift:+z.2f} ± {found.shift_error:.2f}"
                shown = "" if is_fit or math.isnan(found.shift) else moved
                lines.append((name * is_fit, row.label, *estimate(*found[:3]), shown))
    columns = "parameter", "prior", "median", "90% interval", "shift in standard deviations"
    return Section("Parameters", lines, columns, f"({', '.join(columns[2:])})")
