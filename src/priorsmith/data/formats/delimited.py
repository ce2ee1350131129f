"""Tables with commas, semicolons, tabs, bars or spaces between the cells."""

import io
import re
import warnings

import numpy as np
import pandas as pd

from priorsmith.data import limits
from priorsmith.data.cells import MISSING
from priorsmith.data.formats.header import Header, find_header
from priorsmith.data.formats.layout import COMMENT, WHITESPACE, Layout, find_layout, split
from priorsmith.data.table import Column, Table
from priorsmith.errors import InputError


def parse(text: str, *, cut_long_rows: bool = False) -> Table:
    layout = find_layout(text)
    header = find_header(layout)
    limits.check_rows(text.count("\n") - header.start, max(layout.width, len(header.names)))
    body = _blank_comments(text[sum(len(line) + 1 for line in layout.lines[: header.start]) :])
    frame = _read_cells(body, layout, header, cut_long_rows)
    if layout.separator == WHITESPACE and frame.iloc[:, -1].isna().any():
        # Between spaces an empty cell leaves no trace, and its neighbours would shift.
        _check_widths(body, layout, header, range(layout.width, layout.width + 1))
    if '"' in body:
        _check_no_row_is_quoted(frame, layout)
    return as_named_table(frame, layout, header)


def as_named_table(frame: pd.DataFrame, layout: Layout, header: Header) -> Table:
    if frame.iloc[:, 0].isna().any():
        frame = frame.dropna(how="all").reset_index(drop=True)

    headings = _headings(frame, header)
    units = header.units + [""] * len(headings)
    columns = []
    for index, heading in enumerate(headings):
        name = heading or f"col{index + 1}"
        columns.append(Column(index + 1, name, heading, frame[index], units[index], layout.decimal))
    return Table(columns, stray_header=header.stray)


def _blank_comments(body: str) -> str:
    """Empties comment lines, so that the others keep their numbers."""
    if any(mark in body for mark in "#%/`"):
        return re.sub(rf"\n{COMMENT}.*", "\n", body)
    return body


def _read_cells(body: str, layout: Layout, header: Header, cut_long_rows: bool) -> pd.DataFrame:
    width = max(layout.width, len(header.names))
    spaced = layout.separator == WHITESPACE
    try:
        # pandas only warns when it cuts a first row that is too long.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                io.BytesIO(body.encode()),
                sep=r"\s+" if spaced else layout.separator,
                comment="#" if spaced else None,
                names=range(width),
                usecols=range(width) if cut_long_rows else None,
                index_col=False,
                dtype=dict.fromkeys(header.identifiers, str),
                decimal=layout.decimal,
                skipinitialspace=True,
                escapechar="\\" if "\\" in body and '"\\"' in body else None,
                na_values=MISSING,
                keep_default_na=False,
                # Chunks are faster, but leave points among the decimal commas of a mixed column.
                low_memory=layout.decimal == ".",
            )
    except (ValueError, OverflowError, pd.errors.ParserWarning) as problem:
        _check_widths(body, layout, header, range(width + 1))
        raise InputError(
            f"The table cannot be parsed ({str(problem).strip()}). Look for a stray quotation mark."
        ) from None


def _check_widths(body: str, layout: Layout, header: Header, allowed: range) -> None:
    for number, line in enumerate(body.split("\n"), header.start + 1):
        count = len(split(line, layout.separator))
        if count and count not in allowed:
            raise InputError(
                f"Line {number} has {count} cells where the table has {allowed[-1]}: "
                f"{line.strip()[:60]!r}. Correct or remove it; write nan for a missing number."
            )


def _check_no_row_is_quoted(frame: pd.DataFrame, layout: Layout) -> None:
    """Two stray quotation marks make one cell of all the rows between them."""
    for _, cells in frame.select_dtypes(exclude="number").items():
        for row, cell in cells[cells.astype(str).str.contains("\n", na=False)].items():
            if len(split(cell.split("\n")[1], layout.separator)) >= layout.width - 1 > 1:
                raise InputError(
                    f"A quotation mark in data row {row + 1} encloses the rows after it. Remove it."
                )


def _headings(frame: pd.DataFrame, header: Header) -> list[str]:
    unnamed = frame.shape[1] - len(header.names)
    if not header.names or frame.iloc[:, len(header.names) :].isna().all(axis=None):
        return header.names + [""] * unnamed
    # R writes row numbers without a name.
    numbers = pd.to_numeric(frame[0], errors="coerce")
    if unnamed == 1 and np.array_equal(numbers, np.arange(len(frame)) + 1):
        return ["", *header.names]
    raise InputError(
        f"The header has {len(header.names)} names but the rows have {frame.shape[1]} cells. "
        "Name every column; with decimal commas, separate the cells by semicolons."
    )
