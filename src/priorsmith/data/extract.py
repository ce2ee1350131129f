"""From a parsed table to Observations."""

from priorsmith.data import checks, objects, surveys
from priorsmith.data.choices import Choices
from priorsmith.data.labels import parse_labels
from priorsmith.data.numbers import convert_unit, parse_numbers
from priorsmith.data.observations import ROLES, Observations
from priorsmith.data.roles import assign_roles
from priorsmith.data.table import Table
from priorsmith.data.times import parse_times


def extract(table: Table, choices: Choices) -> Observations:
    total = len(table)
    if choices.object is not None:
        table = objects.keep_object(table, choices.object)
    survey = surveys.identify(table)
    suggested = {**survey.roles, **table.suggested}
    if ids := objects.ids_of_one_star(table):
        suggested["group"] = ids.name
    roles = assign_roles(table, choices, suggested)
    if not survey.one_object:
        objects.check_one_object(table, roles)

    times, time_unit, time_faults = parse_times(table, roles.time, choices.dates)
    values, value_faults = parse_numbers(roles.value, "value")
    faults = [("quality flag", survey.flagged(table)), *time_faults.items(), *value_faults.items()]
    errors = None
    if roles.error is not None:
        errors, error_faults = parse_numbers(roles.error, "error")
        errors = convert_unit(errors, roles.error.unit, roles.value.unit)
        # A sentinel in every row says that the file has no errors.
        if error_faults["sentinel value"].all():
            errors = None
        else:
            faults += error_faults.items()
    kept = {}
    for column in roles.covariates:
        kept[column.name], column_faults = parse_numbers(column, "covariate")
        faults += column_faults.items()

    data = Observations(
        times,
        values,
        errors,
        None if roles.group is None else parse_labels(roles.group),
        covariates=kept,
        columns={role: column.name for role in ROLES if (column := getattr(roles, role))},
        units={"time": time_unit, "value": roles.value.unit},
        dropped={"other object": total - len(table)} if total > len(table) else {},
        exclude=faults,
    )
    checks.check_resolution(data.x, roles.time.cells.dtype)
    return data
