"""FITS tables, such as Kepler's and TESS's, and images whose header names their columns."""

import io
from typing import Any

from priorsmith.data import limits
from priorsmith.data.containers import as_table, from_columns
from priorsmith.data.formats.library import Part, only_series, parsing
from priorsmith.data.source import File
from priorsmith.data.table import Table
from priorsmith.errors import InputError

_MOST_FIELDS = 999


def recognises(file: File) -> bool:
    return file.starts_with(b"SIMPLE  =")


def parse(file: File) -> Table:
    from astropy.io import fits

    parts = []
    with parsing("a FITS file"), fits.open(io.BytesIO(file.content)) as hdus:
        for number, hdu in enumerate(hdus):
            if not 0 <= hdu.size <= len(file.content) - hdu.fileinfo()["datLoc"]:
                raise InputError(f"The FITS file ends inside HDU {number}. Download it again.")
            is_table = isinstance(hdu, fits.BinTableHDU | fits.TableHDU)
            if hdu.size and (is_table or _names_its_columns(hdu.header)):
                limits.check_rows(hdu.header["NAXIS2"])
                table = _from_table(hdu) if is_table else _from_image(hdu)
                for column in table.with_meaning("time"):
                    column.stated_unit = column.stated_unit or str(hdu.header.get("TIMEUNIT", ""))
                parts.append(Part(number, hdu.name, table))
    return only_series(parts, file.table, "HDU")


def _from_table(hdu: Any) -> Table:
    from astropy.table import Table as AstropyTable

    if hdu.header["TFIELDS"] > _MOST_FIELDS:
        raise ValueError(f"the standard allows {_MOST_FIELDS} columns")
    return as_table(AstropyTable.read(hdu))


def _names_its_columns(header: Any) -> bool:
    """As KEPSEISMIC's images do, with the keywords of a table."""
    return header.get("NAXIS") == 2 and f"TTYPE{header['NAXIS1']}" in header


def _from_image(hdu: Any) -> Table:
    table = from_columns([(hdu.header[f"TTYPE{n}"], row) for n, row in enumerate(hdu.data.T, 1)])
    for column in table.columns:
        column.stated_unit = str(hdu.header.get(f"TUNIT{column.number}", ""))
    return table
