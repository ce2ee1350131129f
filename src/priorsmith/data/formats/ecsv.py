"""Astropy's enhanced CSV."""

from priorsmith.data.formats.library import parse_with_astropy
from priorsmith.data.source import File
from priorsmith.data.table import Table


def recognises(file: File) -> bool:
    return file.head.startswith("# %ECSV")


def parse(file: File) -> Table:
    return parse_with_astropy(file.text().splitlines(), "ecsv")
