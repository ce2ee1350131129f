"""Which column is the time, the value, the error and the group."""

from collections.abc import Mapping
from dataclasses import dataclass

from priorsmith.data import by_name, by_position
from priorsmith.data.choices import Choices
from priorsmith.data.table import Column, Table, option, undecided
from priorsmith.data.times import clock_column
from priorsmith.errors import InputError


@dataclass(frozen=True)
class Roles:
    time: Column
    value: Column
    error: Column | None
    group: Column | None
    covariates: list[Column]


def assign_roles(table: Table, choices: Choices, suggested: Mapping[str, str]) -> Roles:
    """The user's options come first, then what the format suggests, then names or positions."""
    covariates = [table.find(wanted, "covariate") for wanted in choices.covariates]
    chosen = {role: _find(table, role, wanted) for role, wanted in choices.columns.items()}
    for role, wanted in suggested.items():
        if role not in chosen and (column := table.find(wanted, role)) not in chosen.values():
            chosen[role] = column
    _check_distinct(chosen)
    for covariate in covariates:
        _check_distinct({**chosen, "covariate": covariate})

    guess = by_name if table.has_header else by_position
    free = [column for column in table.columns if column not in (*chosen.values(), *covariates)]
    time = chosen.get("time") or guess.time(table, free)
    free = [column for column in free if column not in (time, clock_column(table, time))]
    value = chosen.get("value") or guess.value(table, free)
    if value.is_empty:
        raise undecided("value", f"Column {value.name} has no values", table.columns)
    free = [column for column in free if column is not value]
    error = chosen["error"] if "error" in chosen else guess.error(table, free, value)
    free = [column for column in free if column is not error]
    group = chosen["group"] if "group" in chosen else guess.group(table, free)
    return Roles(time, value, _unless_empty(error), _unless_empty(group), covariates)


def _find(table: Table, role: str, wanted: str | int) -> Column | None:
    if role in ("error", "group") and str(wanted).lower() == "none":
        return None
    return table.find(wanted, role)


def _check_distinct(chosen: Mapping[str, Column | None]) -> None:
    roles: dict[Column, str] = {}
    for role, column in chosen.items():
        if column is not None and roles.setdefault(column, role) != role:
            raise InputError(
                f"Column {column.name} cannot be both the {roles[column]} and the {role}. "
                f"Choose another with {option(role)}."
            )


def _unless_empty(column: Column | None) -> Column | None:
    return None if column is None or column.is_empty else column
