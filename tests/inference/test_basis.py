"""Basis regression against dense algebra, on data simulated as in the paper's Experiment 1."""

import numpy as np
import pytest
from scipy import stats

import priorsmith as ps
from priorsmith.sampling.draws import Draws

X = np.arange(34) * 0.3
BASIS = [lambda x: np.exp(-np.abs(x - 2)), lambda x: np.exp(-np.abs(x - 7) / 2)]
PHI = np.column_stack([f(X) for f in BASIS])
Y = PHI @ [3, -2] + np.random.default_rng(0).normal(0, 0.3, 34)
HYPER = Draws(
    {"amplitude": np.array([0.3, 1, 2]), "jitter": np.array([0.5, 0.2, 0.3])}, np.array([1.0, 2, 3])
)


@pytest.mark.parametrize("error", [None, np.linspace(0.1, 0.6, 34)])
def test_mixture_agrees_with_dense_algebra(error):
    means, covariances, w = [], [], HYPER.weights
    for v, jitter in zip(HYPER["amplitude"], HYPER["jitter"], strict=True):
        prior = v**2 * np.linalg.inv(PHI.T @ PHI)
        noise = np.eye(34) * (jitter**2 + (0 if error is None else error**2))
        gain = prior @ PHI.T @ np.linalg.inv(PHI @ prior @ PHI.T + noise)
        means.append(gain @ Y)
        covariances.append(prior - gain @ PHI @ prior)
    means, covariances = np.array(means), np.array(covariances)
    covariance = np.tensordot(w, covariances, 1) + np.cov(means.T, aweights=w, ddof=0)

    fit = ps.basis_regression(ps.Observations(X, Y, error), BASIS, HYPER, scale=1)
    assert fit.mean == pytest.approx(w @ means)
    assert fit.covariance == pytest.approx(covariance)
    second = stats.norm(means[:, 1], np.sqrt(covariances[:, 1, 1]))
    assert [w @ second.cdf(b) for b in fit.intervals[1]] == pytest.approx([0.5, 0.05, 0.95])
    assert np.cov(fit.draws(40_000).T) == pytest.approx(covariance, rel=0.03)
    mean, sd = fit.predict(X)
    assert mean == pytest.approx(PHI @ (w @ means))
    assert sd**2 == pytest.approx(np.diag(PHI @ covariance @ PHI.T))


def test_the_default_prior_weighs_as_much_as_one_point():
    fit = ps.basis_regression(ps.Observations(X, Y), BASIS, {"amplitude": [1.0], "jitter": [1.0]})
    assert fit.mean == pytest.approx(np.linalg.lstsq(PHI, Y)[0] * 34 / 35)


def test_automatic_prior_has_the_papers_shape():
    fit = ps.basis_regression(ps.Observations(X, Y), BASIS)
    mean, low, high = fit.prior_covariance
    assert mean[0, 0] / mean[1, 1] == pytest.approx(2.0, abs=0.03)
    assert mean[0, 1] / mean[1, 1] == pytest.approx(-0.21, abs=0.005)
    assert (low < high).all()
    assert fit.hyper_draws.mean("jitter") == pytest.approx(0.3, abs=0.1)
    assert fit.mean == pytest.approx([3, -2], abs=0.5)


@pytest.mark.parametrize(
    ("basis", "hyper", "message"),
    [
        ([np.sin, np.sin], HYPER, "not independent"),
        (lambda x: PHI.T, HYPER, "one row for each"),
        (PHI, HYPER, "list of functions"),
        (BASIS, {"amplitude": [1.0]}, "No draws of 'jitter'"),
        (BASIS, {"amplitude": [1.0], "jitter": [0.0]}, "positive"),
    ],
)
def test_bad_input(basis, hyper, message):
    with pytest.raises(ps.InputError, match=message):
        ps.basis_regression(ps.Observations(X, Y), basis, hyper)
