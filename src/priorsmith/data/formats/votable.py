"""The Virtual Observatory's XML tables."""

import io
import math
import re

from priorsmith.data import limits
from priorsmith.data.containers import as_table
from priorsmith.data.formats.library import Part, only_series, parsing
from priorsmith.data.source import File
from priorsmith.data.table import Table
from priorsmith.errors import InputError

_START = re.compile(rb"(\xef\xbb\xbf)?\s*<.{0,4000}?(?<=[<:])VOTABLE", re.S)


def recognises(file: File) -> bool:
    return bool(_START.match(file.content))


def parse(file: File) -> Table:
    from astropy.io import votable

    with parsing("a VOTable"):
        _check_declarations(bytes(file.content))
        document = votable.parse(io.BytesIO(file.content), verify="ignore")
        parts = [
            Part(number, each.name or "", as_table(each.to_table(use_names_over_ids=True)))
            for number, each in enumerate(document.iter_tables(), 1)
            if len(each.array)
        ]
    return only_series(parts, file.table, "TABLE element")


def _check_declarations(content: bytes) -> None:
    """astropy would fetch a linked stream, and allocates whatever sizes are declared."""
    from astropy.utils.xml.iterparser import get_xml_iterator

    declared = rows = width = total = 0
    with get_xml_iterator(io.BytesIO(content)) as elements:
        for is_start, tag, attributes, _ in elements:
            if not is_start:
                continue
            if tag in ("FITS", "PARQUET") or (tag == "STREAM" and "href" in attributes):
                raise InputError(
                    "The VOTable keeps its rows in another file, and links are not followed. "
                    "Read that file, or download the table with its data inside."
                )
            if tag == "TABLE":
                total += width * max(declared, rows)
                declared, rows, width = max(int(attributes.get("nrows", 0)), 1), 0, 0
            elif tag in ("FIELD", "PARAM"):
                size = 8 * math.prod(map(int, re.findall(r"\d+", attributes.get("arraysize", ""))))
                width, total = (width + size, total) if tag == "FIELD" else (width, total + size)
            elif tag == "TR":
                rows += 1
            else:
                continue
            limits.check_rows(max(declared, rows))
            limits.check_unpacked_size(total + width * max(declared, rows))
