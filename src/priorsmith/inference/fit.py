"""The main job: data and a model in, a posterior and an evidence out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorsmith.arrays import Mask
from priorsmith.compute import progress
from priorsmith.data import Observations
from priorsmith.gp.kernels import Kernel
from priorsmith.gp.modes import Mode, find_modes
from priorsmith.gp.periods import DETECTION, is_detection, period_warnings
from priorsmith.inference.conflict import prior_warnings
from priorsmith.inference.request import Request
from priorsmith.inference.result import Diagnostics, Evidence, Fit
from priorsmith.inference.stage import Stage
from priorsmith.priors.base import Prior
from priorsmith.priors.reuse import Reuse
from priorsmith.regression.signal import Signal
from priorsmith.sampling.draws import Draws

_HOPELESS = np.log(0.5)


def fit(
    data: Observations,
    model: Signal,
    *,
    period_range: tuple[Any, Any] | None = None,
    priors: Mapping[Any, Any] | None = None,
    links: Mapping[str, Any] | None = None,
    kernel: Kernel | None = None,
    reuse: str | Reuse | None = None,
    noise: Any = "auto",
    signals: int | str = 1,
    trend: bool = False,
    covariates: Mapping[str, Any] | None = None,
    guide: bool = True,
    seed: int = 0,
) -> Fit:
    """Fit `model` with no starting guess.

    `priors` maps a parameter to a prior, a SciPy distribution, or a number that fixes it, and a
    tuple of parameters to a joint prior. `links` maps a parameter to the hyper-parameter of
    `kernel` that its prior comes from, or to that and a transform. `reuse` says how the GP's
    posterior becomes a prior; the default is "tempered".

    `noise` is "auto", "white", "red", a kernel or a covariance matrix. `signals` is a number, or
    "auto" to add them while the evidence asks for more. `trend` and `covariates` add linear terms.
    `guide=False` makes the sampler search without the GP, which shows what the GP is worth.
    """
    return fulfil(
        Request(
            data,
            model,
            period_range,
            dict(priors or {}),
            dict(links or {}),
            kernel,
            reuse,
            noise,
            signals,
            trend,
            dict(covariates or {}),
            guide,
            seed,
        )
    )


def fulfil(request: Request) -> Fit:
    stages = [Stage(request)]
    evidences = [stages[0].draft.log_evidence]
    evidences.insert(0, stages[0].null.log_evidence)
    screened: list[float] = []
    while len(stages) < request.most_signals:
        progress.report(f"looking for signal {len(stages) + 1}")
        if request.signals == "auto":
            if not _asks_for_more(stages[-1], evidences):
                break
            if (gain := stages[-1].quick_gain()) < _HOPELESS:
                # The new signal could take any of the labels.
                screened = [evidences[-1] + gain + np.log(len(evidences))]
                break
        stages.append(Stage(request, stages[-1]))
        evidences.append(stages[-1].draft.log_evidence)
    chosen = stages[max(_adopted(evidences), 1) - 1] if request.signals == "auto" else stages[-1]
    evidences[chosen.structure.count] = chosen.solution.log_evidence
    usable = [True, *((s.solution if s is chosen else s.draft).usable for s in stages)]
    by_count = np.where(usable, evidences, np.nan) * (np.nan if chosen.improper else 1)
    return assembled(chosen, (*by_count.tolist(), *screened))


def _adopted(evidences: list[float]) -> int:
    """A count is adopted if it clearly beats the last one adopted."""
    count = 0
    for more, evidence in enumerate(evidences):
        count = more if evidence >= evidences[count] + DETECTION else count
    return count


def _asks_for_more(stage: Stage, evidences: list[float]) -> bool:
    """Even a slight sign is followed up: each of two weak signals is noise that hides the other."""
    count = stage.structure.count
    needed = len(stage.request.structure(count + 1).defaults)
    # With more labels to choose from, a signal that explains nothing gains the log of the count.
    slight = _adopted(evidences) == count - 1 and evidences[-1] - evidences[-2] > np.log(count)
    wanted = _adopted(evidences) == count or slight
    return wanted and not stage.improper and len(stage.accounting.series) > needed


def assembled(stage: Stage, by_count: tuple[float, ...]) -> Fit:
    solution, draws = stage.solution, stage.solution.draws()
    structure, evidence = solution.problem.structure, _evidence(stage, by_count)
    log_bayes_factor = evidence.log_evidence - evidence.log_null
    every_modes, in_top_mode = _modes(stage, draws)
    warnings = [*solution.warnings(), *([evidence.refusal] if stage.improper else [])]
    period_map = stage.guidance.hyper.period_map if stage.hints and not stage.previous else None
    for modes, support in every_modes:
        warnings += period_warnings(modes, support, period_map, structure.series, log_bayes_factor)
    sample, detected = solution.sample, bool(is_detection(log_bayes_factor, period_map))
    warnings += prior_warnings(stage, in_top_mode, detected)
    return Fit(
        request=stage.request,
        structure=structure,
        priors={**solution.problem.priors, **stage.priors, **stage.improper},
        draws=draws,
        coefficients=solution.coefficients,
        # With several signals, the rivals of the least certain one are those that matter.
        modes=min(
            (m for m, _ in every_modes), key=lambda m: round(m[0].probability, 3), default=()
        ),
        in_top_mode=in_top_mode,
        evidence=evidence,
        detected=detected,
        diagnostics=Diagnostics(
            bool(sample.is_sound()), sample.pareto_k, solution.likelihood_calls
        ),
        reuse=stage.policy,
        notices=(*dict.fromkeys(warnings), *structure.notices()),
        stage=stage,
    )


def _modes(
    stage: Stage, draws: Draws
) -> tuple[list[tuple[tuple[Mode, ...], tuple[float, float]]], Mask]:
    """Each free period's modes and range, and the draws in which all are in their top mode."""
    guidance, priors = stage.guidance, stage.solution.problem.priors
    linked = [guidance.period_link[0]] if guidance.period_link else []
    found, in_top_mode = [], np.ones(len(draws), dtype=bool)
    for name in stage.structure.periods or linked:
        if isinstance(prior := priors[name], Prior):
            periods, series = guidance.periods(draws[name]), stage.structure.series
            low, high = np.sort(guidance.periods(np.array(prior.support())))
            found.append((find_modes(periods, draws.weights, series, (low, high)), (low, high)))
            given_the_others = draws.weights * in_top_mode
            top = (
                found[-1][0]
                if in_top_mode.all()
                else find_modes(periods, given_the_others, series, (low, high))
            )
            in_top_mode &= top[0].holds(periods)
    return found, in_top_mode


def _evidence(stage: Stage, by_count: tuple[float, ...]) -> Evidence:
    solution, null = stage.solution, stage.first.null.problem.structure.noise.name
    if stage.improper:
        refusal = (
            f"There is no evidence: the prior on {next(iter(stage.improper))} is improper, so its "
            "normalisation is arbitrary. Give it bounds."
        )
    elif not solution.usable:
        refusal = "Its sampler failed."
    else:
        reused = float(solution.sample.log_evidences[-1]) if solution.problem.variants else None
        return Evidence(solution.log_evidence, solution.log_evidence_error, reused, by_count, null)
    return Evidence(np.nan, np.nan, None, by_count, null, refusal)
