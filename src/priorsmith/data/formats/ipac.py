"""IPAC tables, as the NASA Exoplanet Archive and IRSA serve them."""

import re

from priorsmith.data.formats.library import parse_with_astropy
from priorsmith.data.source import File
from priorsmith.data.table import Table
from priorsmith.errors import InputError

# Keyword lines, then header lines between bars, then a row without bars.
_START = re.compile(r"(?:\\.*\n|[ \t]*\n)*+(?:\|.*\n)++(?=\s*[^\s|])")


def recognises(file: File) -> bool:
    return bool(_START.match(file.head))


def parse(file: File) -> Table:
    lines = file.text(fixed_width=True).splitlines()
    # A row that has slipped across a bar would lose a sign or a digit without this check.
    header = next(line for line in lines if line.startswith("|"))
    bars = [position for position, character in enumerate(header) if character == "|"]
    for number, line in enumerate(lines, 1):
        if line[:1] not in "\\|" and any(line[bar : bar + 1].strip() for bar in bars):
            raise InputError(
                f"Line {number} does not line up with the bars of the IPAC header. "
                "Align it, or save the table as CSV."
            )
    return parse_with_astropy(lines, "ipac")
