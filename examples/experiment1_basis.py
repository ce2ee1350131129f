"""Section 6.1: a GP's prior on the covariance of two regression coefficients. Simulated data."""

import common
import numpy as np

import priorsmith as ps

BASIS = [lambda x: np.exp(-abs(x - 2)), lambda x: np.exp(-abs(x - 7) / 2)]
# The paper does not state its coefficients, so only the shape of Σβ can be compared.
BETA, NOISE = (5.0, -3.0), 0.3
ENTRIES = {"Σβ[1,1]": (0, 0), "Σβ[2,2]": (1, 1), "Σβ[1,2]": (0, 1)}
PAPER = ("1.14 [0.29, 3.20]", "0.57 [0.15, 1.60]", "-0.12 [-0.34, -0.031]")


def in_paper_terms(draws):
    return {
        "v²": draws["amplitude"] ** 2,
        "η": 2 * draws["length_scale"] ** 2,
        "σ": draws["jitter"],
    }


def figures(hyper, covariance):
    values, weights = in_paper_terms(hyper.draws), hyper.draws.weights
    marginals, row = common.panels("Figure 1: the GP's marginal posteriors", 3)
    for axes, name in zip(row, values, strict=True):
        common.histogram(axes, values[name], weights, name)

    conditionals, row = common.panels("Figure 2: conditional posteriors", 3)
    slices = [
        ("v² = 1", {"amplitude": 1.0}, "η", "σ"),
        ("σ = 0.3", {"jitter": 0.3}, "η", "v²"),
        ("η = 1", {"length_scale": np.sqrt(0.5)}, "σ", "v²"),
    ]
    for axes, (title, fixed, across, up) in zip(row, slices, strict=True):
        drawn = in_paper_terms(hyper.conditional(fixed).draws.resample(50_000))
        axes.hist2d(drawn[across], drawn[up], bins=35, cmap="Blues")
        axes.set(title=title, xlabel=across, ylabel=up)

    entries, row = common.panels("Figure 3: the prior on Σβ", 3)
    shape = covariance / (weights @ values["v²"])
    for axes, (name, index) in zip(row, ENTRIES.items(), strict=True):
        common.histogram(axes, values["v²"] * shape[index], weights, name)
    return {1: marginals, 2: conditionals, 3: entries}


def main(argv=None):
    parser = common.options(__doc__)
    parser.add_argument("--particles", type=int, default=1_000_000)
    arguments = parser.parse_args(argv)

    x = 0.3 * np.arange(34)
    mean = sum(beta * function(x) for beta, function in zip(BETA, BASIS, strict=True))
    data = ps.Observations(x, np.random.default_rng(arguments.seed).normal(mean, NOISE))
    hyper = ps.hyperposterior(
        data,
        ps.kernels.SquaredExponential(),
        priors={
            "amplitude": common.square_uniform(data.y.var()),
            "length_scale": common.square_uniform(10 / 2),  # η = 2 length_scale²
            "jitter": common.between(0, data.y.std()),
            "offset": 0.0,
        },
        noise="white",
        method="plain",
        draws=arguments.particles,
        seed=arguments.seed,
    )
    regression = ps.basis_regression(data, BASIS, hyper, scale=1)

    band = regression.prior_covariance
    first, second, cross = (band.mean[index] for index in ENTRIES.values())
    print(f"Simulated with β = {BETA}. The paper's β is unknown: only the ratios should agree.")
    print(f"{arguments.particles:,} particles are worth {hyper.draws.ess:,.0f} draws.")
    common.print_table(
        ("", "paper", "here"),
        ("Σβ[1,1] / Σβ[2,2]", "2.0", f"{first / second:.2f}"),
        ("Σβ[1,2] / Σβ[2,2]", "-0.21", f"{cross / second:.2f}"),
        *(
            (name, paper, common.spread([part[index] for part in band], 2))
            for (name, index), paper in zip(ENTRIES.items(), PAPER, strict=True)
        ),
        ("σ", "0.3 (true)", common.spread(hyper.parameters["jitter"], 2)),
        *((f"β{k + 1}", "", common.spread(i, 2)) for k, i in enumerate(regression.intervals)),
    )
    if arguments.out:
        common.save(arguments.out, figures(hyper, band.mean))
    return regression


if __name__ == "__main__":
    main()
