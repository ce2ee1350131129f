"""Downloads from the AAVSO International Database."""

import re

from priorsmith.data.formats import delimited
from priorsmith.data.source import File
from priorsmith.data.table import Table


def recognises(file: File) -> bool:
    return bool(re.match(r"JD.Magnitude.Uncertainty.HQuncertainty.Band.Observer Code", file.head))


def parse(file: File) -> Table:
    # Observers' remarks, which follow the measurements, sometimes hold a bare comma.
    return delimited.parse(file.text(), cut_long_rows=True)
