import re

import numpy as np
import pytest
import simulate
from scipy import stats

import priorsmith as ps


def notices(prior, centre, error=1.0, function=lambda x, level: level + 0 * x):
    scatter = np.random.default_rng(0).normal(0, error, 25)
    data = ps.Observations(np.arange(25.0), centre + scatter - scatter.mean(), error)
    priors = {"level": prior, "jitter": 0.0}
    return ps.fit(data, ps.models.Custom(function), priors=priors, noise="white").warnings


def test_half_normal_draws_conflict_with_data_at_six():
    prior = ps.from_draws(np.abs(np.random.default_rng(0).normal(size=2000)))
    (notice,) = notices(prior, 6.0)
    assert "conflict with the prior on level" in notice
    assert float(re.search(r"is near ([\d.]+)", notice)[1]) == pytest.approx(6, abs=0.1)
    assert not notices(prior, 1.0)


@pytest.mark.parametrize(("score", "warns"), [(2.5, False), (4.0, True), (-4.0, True)])
def test_conflict_follows_the_prior_predictive_though_the_prior_holds_the_posterior(score, warns):
    assert bool(notices(stats.norm(0, 1), score * np.sqrt(2), error=5.0)) == warns


def test_a_small_value_under_a_wide_flat_prior_is_no_conflict():
    assert not notices(stats.uniform(0, 1e5), 3.0)


@pytest.mark.parametrize(("centre", "bound"), [(5.5, "(5)"), (0.5, "(1)")])
def test_mass_at_a_bound(centre, bound):
    (notice,) = notices(stats.uniform(1, 4), centre)
    assert f"piled at its prior's bound {bound}" in notice


def test_natural_bounds_are_not_reported():
    priors = {"jitter": stats.uniform(0, 50), "eccentricity": stats.uniform(0, 0.9)}
    fit = ps.fit(simulate.orbit(e=0.0), ps.models.Keplerian(), priors=priors, period_range=(5, 99))
    assert not fit.notices


def test_separate_modes():
    (notice,) = notices(stats.uniform(-3, 7), 1.0, function=lambda x, level: level**2 + 0 * x)
    assert "separate modes" in notice
    assert [float(n) for n in re.findall(r"near (-?\d\.\d+)", notice)] == pytest.approx(
        [-1, 1], abs=0.1
    )
