"""A fit is asked for times and periods in the forms that its data could have."""

import numpy as np
import pytest
import simulate
from astropy import units as u
from astropy.time import Time
from matplotlib.figure import Figure

import priorsmith as ps

START, START_JD = np.datetime64("2020-01-01"), 2458849.5
DAYS = np.array([3.0, 41.0, 77.0])


@pytest.fixture(scope="module")
def fit():
    simulated = simulate.sinusoid()
    dates = START + (simulated.x * 86400).astype("timedelta64[s]")
    data = ps.Observations(dates, simulated.y, 0.2)
    return ps.fit(data, ps.models.Sinusoid(), period_range=(1, 50), noise="white")


@pytest.mark.parametrize(
    "times",
    [
        START + DAYS.astype("timedelta64[D]"),
        Time(START_JD + DAYS, format="jd"),
        24 * (START_JD + DAYS) * u.h,
    ],
)
def test_a_prediction_at_dates_or_quantities_is_the_simulated_curve(fit, times):
    assert fit.predict(times) == pytest.approx(np.sin(2 * np.pi * DAYS / 7.3), abs=0.15)


def test_a_limit_at_72_hours_is_that_at_3_days(fit):
    for period in (72 * u.h, np.timedelta64(72, "h")):
        assert fit.upper_limit(period) == pytest.approx(fit.upper_limit(3))


def test_bad_input(fit):
    for call, message in [
        (lambda: fit.predict(3 * u.m), "unit of x is m"),
        (lambda: fit.predict("soon"), "not numeric"),
        (lambda: fit.curves(DAYS, size=0), "size must be"),
        (lambda: ps.compare({"one": fit, "other": fit.data}), "named fits"),
    ]:
        with pytest.raises(ps.InputError, match=message):
            call()


def test_a_gp_is_plotted_at_dates(fit):
    hyper = ps.hyperposterior(fit.data, period_range=(1, 50), noise="white")
    dates, ax = START + DAYS.astype("timedelta64[D]"), Figure().subplots()
    x, y = ps.plots.prediction(hyper, dates, method="map", ax=ax).lines[-1].get_data()
    assert x == pytest.approx(START_JD + DAYS, abs=1e-6)
    assert y == pytest.approx(np.sin(2 * np.pi * DAYS / 7.3), abs=0.2)


def test_a_gp_predicts_at_quantities():
    plain = simulate.sinusoid()
    hyper = ps.hyperposterior(
        ps.Observations(plain.x * u.d, plain.y, plain.error), period_range=(5, 9)
    )
    assert hyper.predict([72] * u.h, "map").mean == pytest.approx(hyper.predict([3], "map").mean)


def test_the_time_unit_of_an_orbit_applies_to_the_period_range():
    model = ps.models.Keplerian(time_unit="d")
    fit = ps.fit(simulate.orbit(), model, period_range=("240h", "50d"))
    assert fit.priors["period"].support() == pytest.approx((10, 50))
