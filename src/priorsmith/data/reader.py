"""From a file to Observations."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from priorsmith.data.choices import Choices
from priorsmith.data.observations import Observations
from priorsmith.data.source import STANDARD_INPUT, File, load_bytes
from priorsmith.errors import InputError


def read(
    source: Any,
    *,
    time: str | int | None = None,
    value: str | int | None = None,
    error: str | int | None = None,
    group: str | int | None = None,
    covariates: Iterable[str | int] = (),
    object: str | int | None = None,
    table: str | int | None = None,
    dates: str | None = None,
) -> Observations:
    """Read a file, standard input ("-"), or a table from pandas, astropy or NumPy.

    Columns are found by their names, or by position when there is no header. Each option
    overrides that with a name in any letter case, or a number from 1; `error="none"` and
    `group="none"` use no such column. What is ambiguous raises `InputError`.

    `covariates` names further columns to keep, as `data.covariates`. A row needs them all.
    `object` chooses one of several objects, and `table` a sheet, an HDU or a table of a VOTable.
    `dates` is "day-first" or "month-first", for dates like 01/02/2024.
    """
    # These load pandas, which importing the package must not.
    from priorsmith.data.containers import as_table
    from priorsmith.data.extract import extract
    from priorsmith.data.formats import parse_table

    choices = Choices(time, value, error, group, covariates, object, table, dates)
    if not isinstance(source, str | PathLike):
        return extract(as_table(source), choices)
    path = Path(source)
    try:
        return extract(parse_table(File(path, load_bytes(path), table)), choices)
    except InputError as problem:
        name = "Standard input" if path == STANDARD_INPUT else path
        raise InputError(f"{name}: {problem}") from None
