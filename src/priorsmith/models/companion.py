"""The mass and the orbit's size that a star's velocity curve implies."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import newton

from priorsmith.arrays import Array
from priorsmith.data.aliases import tidy_unit
from priorsmith.errors import InputError

UNITS = {"m_sin_i": "M_Jup", "a": "au"}

# The nominal values of IAU 2015 resolution B3, and the au, in SI units.
_GM_SUN, _GM_JUPITER, _AU = 1.3271244e20, 1.2668653e17, 149_597_870_700.0
_MEASURES = {"time": ("time", "s", "d"), "value": ("velocity", "m/s", "m/s")}


def in_si(units: Mapping[str, str | None], role: str) -> float:
    """The size of the unit of "time" or of "value"."""
    from astropy.units import Unit

    unit, (kind, si, example) = units[role], _MEASURES[role]
    cure = f'Give it, as in --{kind}-unit {example} (in Python, {kind}_unit="{example}").'
    if not unit:
        raise InputError(f"Masses need the unit of {kind}, which the data do not state. {cure}")
    try:
        return float(Unit(tidy_unit(unit) or unit).to(si))
    except ValueError:
        raise InputError(f"Masses need the unit of {kind}, and {unit} is not one. {cure}") from None


def mass_and_axis(
    period: Array, amplitude: Array, eccentricity: Array, star_mass: Array
) -> dict[str, Array]:
    """For an orbit seen edge on, from seconds, m/s and solar masses.

    The mass ratio q solves q³ / (1 + q)² = P K³ (1 - e²)^(3/2) / (2π G M).
    """
    star = star_mass * _GM_SUN
    function = period * (amplitude * np.sqrt(1 - eccentricity**2)) ** 3 / (2 * np.pi * star)
    target = np.log(np.maximum(function, 1e-300))
    # In logs the equation is concave, so Newton's steps rise to the root from the small-q form.
    log_ratio = newton(
        lambda log_q: 3 * log_q - 2 * np.logaddexp(0, log_q) - target,
        target / 3,
        lambda log_q: 1 + 2 / (1 + np.exp(log_q)),
    )
    companion = star * np.exp(log_ratio)
    axis = np.cbrt((star + companion) * (period / (2 * np.pi)) ** 2)
    return {"m_sin_i": companion / _GM_JUPITER, "a": axis / _AU}
