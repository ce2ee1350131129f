"""What the files of particular surveys mean, recognised by their columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from priorsmith.data.table import Table


@dataclass(frozen=True)
class Survey:
    """`roles` settles choices among columns; `good` lists the flags of usable rows, by column.

    Flags are in lower case. The number zero is always good.
    """

    keys: tuple[str, ...] = ()
    roles: Mapping[str, str] = field(default_factory=dict)
    good: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    one_object: bool = False

    def flagged(self, table: Table) -> NDArray[np.bool_]:
        rows = np.zeros(len(table), dtype=bool)
        for key, flags in self.good.items():
            if column := table.with_key(key):
                good = column.cells.isin([0])
                if not column.is_parsed:
                    good |= column.cells.astype(str).str.strip().str.lower().isin(flags)
                rows |= ~good.to_numpy(bool)
        return rows


_MISSION_FLAGS = {"quality": ("0",), "sapquality": ("0",)}
_SURVEYS = {
    "Other pipelines for Kepler and TESS": Survey(("cadenceno",), good=_MISSION_FLAGS),
    "Gaia": Survey(
        ("flux", "rejectedbyvariability"),
        {"value": "flux"},
        {"rejectedbyvariability": ("false", "f", "0")},
    ),
    "ASAS-3": Survey(("mag0", "mer0"), {"value": "mag0"}, {"grade": ("a", "b")}),
    "ASAS-SN": Survey(("camera", "limit", "mag", "flux"), {"value": "mag"}, {"quality": ("g",)}),
    "ZTF": Survey(("catflags",), good={"catflags": ("0",)}),
    "Kepler and TESS": Survey(("pdcsapflux",), {"value": "pdcsapflux"}, _MISSION_FLAGS),
    "Lightkurve": Survey(("flux", "cadenceno"), {"value": "flux"}, _MISSION_FLAGS),
    # Observers spell one star's name in several ways.
    "AAVSO": Survey(("magnitude", "observercode"), {"value": "magnitude"}, one_object=True),
}
_AAVSO_WITHOUT_HEADER = Survey(
    roles={"time": "col1", "value": "col2", "error": "col3", "group": "col5"}
)


def identify(table: Table) -> Survey:
    if _is_aavso_without_header(table):
        return _AAVSO_WITHOUT_HEADER
    # The last match wins: a Lightkurve export also has the columns of its mission.
    known = [survey for survey in _SURVEYS.values() if all(map(table.with_key, survey.keys))]
    return known[-1] if known else Survey()


def _is_aavso_without_header(table: Table) -> bool:
    if table.has_header or len(table.columns) < 18:
        return False
    date, magnitude, _, _, band, observer = table.columns[:6]
    is_text = not any(column.is_parsed for column in (band, observer))
    return is_text and date.is_parsed and date.cells.min() > 2e6 and magnitude.holds_measurements
