import json
from dataclasses import replace

import numpy as np
import pytest
import simulate
from scipy import stats

import priorsmith as ps

B = simulate.sinusoid()
SINUSOID = ps.models.Sinusoid()


def test_each_instrument_has_its_offset_and_jitter_and_rows_keep_their_order():
    rng = np.random.default_rng(0)
    t, second = rng.uniform(0, 100, 200) + 2_459_000, rng.random(200) < 0.5
    noise = rng.normal(0, np.hypot(0.1, np.where(second, 0.5, 0.2)))
    y = np.sin(2 * np.pi * t / 7.3) + 30_000 * second + noise
    fit = ps.fit(ps.Observations(t, y, 0.1, np.where(second, "b", "a")), SINUSOID)
    found = {name: interval.median for name, interval in fit.parameters.items()}
    expected = {"offset[a]": 0, "offset[b]": 30_000, "jitter[a]": 0.2, "jitter[b]": 0.5}
    assert found == pytest.approx(expected, abs=0.12)
    assert fit.epoch == pytest.approx(2_459_050, abs=2)
    phase_error = fit.signals[0]["phase"].median - 2 * np.pi * fit.epoch / 7.3
    assert np.cos(phase_error) > 0.99
    np.testing.assert_allclose(fit.residuals(), noise, atol=0.2)
    assert fit.predict(t[:3], group="b") - fit.predict(t[:3]) == pytest.approx(30_000, abs=0.2)


def test_the_seed_alone_decides_the_result():
    first, again, other = (ps.fit(B, SINUSOID, seed=seed).to_dict() for seed in (1, 1, 2))
    assert first == again != other
    assert json.loads(json.dumps(first, allow_nan=False)) == first


@pytest.mark.parametrize(
    "period",
    [
        7.3,
        stats.norm(7, 1),
        stats.lognorm(1, scale=10),
        stats.uniform(0, 100),
        stats.Normal(mu=7.3, sigma=0.01),
    ],
)
def test_any_prior_on_the_period(period):
    fit = ps.fit(B, SINUSOID, priors={"period": period, "amplitude": stats.norm(0.5, 1)})
    assert fit.diagnostics.converged
    assert fit.signals[0]["period"].median == pytest.approx(7.3, rel=3e-3)


def test_data_with_no_noise_at_all():
    fit = ps.fit(ps.Observations(B.x, np.sin(2 * np.pi * B.x / 7.3)), SINUSOID)
    assert fit.diagnostics.converged
    assert fit.signals[0]["period"].median == pytest.approx(7.3, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"amplitud": 1}}, "not a parameter.*amplitude"),
        ({"priors": {"amplitude": "wide"}}, "SciPy distribution"),
        ({"priors": {"amplitude": stats.poisson(3)}}, "continuous"),
        ({"priors": {"amplitude": stats.norm(0, -1)}}, "invalid"),
        ({"priors": {"amplitude": stats.uniform(-5, 1)}}, "no mass"),
        ({"priors": {"jitter": -1}}, "cannot be -1"),
        ({"reuse": "twice"}, "reuse must be"),
        ({"noise": "pink"}, "noise must be"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ps.InputError, match=message):
        ps.fit(B, SINUSOID, **options)


def test_too_few_points_says_how_many_are_needed():
    with pytest.raises(ps.InputError, match="at least 8 are needed"):
        ps.fit(ps.Observations(B.x[:5], B.y[:5]), ps.models.Keplerian())


def test_no_noise_left_is_refused():
    with pytest.raises(ps.InputError, match="no noise at all"):
        ps.fit(ps.Observations(B.x, B.y), SINUSOID, priors={"jitter": 0})


def test_a_comparison_names_a_fit_that_did_not_converge():
    fit = ps.fit(simulate.sinusoid(), ps.models.Sinusoid(), period_range=(1, 50))
    rough = replace(fit, diagnostics=replace(fit.diagnostics, converged=False))
    assert not ps.compare({"a": fit, "b": fit}).warnings
    assert "not converge for 'b'" in repr(ps.compare({"a": fit, "b": rough}))
