"""Bounds on a period that carry a unit, in the time unit of the data."""

import datetime
from typing import Any

import numpy as np

from priorsmith.data.aliases import tidy_unit
from priorsmith.errors import InputError


def in_time_unit(bounds: Any, stated: str | None) -> Any:
    """Converts quantities, time differences and text such as "2h"; plain numbers stay."""
    if isinstance(bounds, str) or not np.iterable(bounds):
        return bounds
    return tuple(_converted(bound, stated) for bound in bounds)


def _converted(bound: Any, stated: str | None) -> Any:
    if isinstance(bound, str):
        try:
            return float(bound)
        except ValueError:
            pass
    elif isinstance(bound, datetime.timedelta | np.timedelta64):
        bound = f"{np.timedelta64(bound) / np.timedelta64(1, 's')} s"
    elif not hasattr(bound, "to_value"):
        return bound

    from astropy.units import Quantity, Unit

    try:
        seconds = (Quantity(bound) if isinstance(bound, str) else bound).to_value("s")
    except (TypeError, ValueError):
        raise InputError(
            f"The period range holds {str(bound)!r}, which is not a length of time. "
            "Write a plain number, or one with s, min, h, d or yr, such as 2h."
        ) from None
    unit = Unit(tidy_unit(stated or "") or "", parse_strict="silent")
    if not unit.is_equivalent("s"):
        raise InputError(
            f"The period range has a unit, but that of the times is {stated or 'unknown'}. Give "
            "plain numbers in the unit of the times, or state that unit: head the column like "
            '"time (d)", or pass the times as a Quantity.'
        )
    return float(seconds / unit.to("s"))
