"""The GP stage of a fit: base priors for linked parameters, priors from the data, and hints."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from priorsmith.arrays import Array
from priorsmith.errors import InputError
from priorsmith.gp import kernels
from priorsmith.gp.hyperposterior import HyperPosterior, prepare
from priorsmith.inference.links import Link
from priorsmith.priors.base import Prior
from priorsmith.priors.reuse import DataDriven, Reuse
from priorsmith.priors.standard import LogUniform, as_prior
from priorsmith.regression.assign import lookup, plain
from priorsmith.regression.hints import PeriodHints, Start
from priorsmith.regression.noise import StandardNoise
from priorsmith.regression.problem import Priors
from priorsmith.regression.series import Series
from priorsmith.regression.structure import Structure

# A squared-exponential kernel needs the dense solver; its Matérn neighbour takes linear time.
_MOST_DENSE_POINTS = 200
# Past this many points a GP costs more than the fit, and tells it nothing about the jitter.
_MOST_POINTS_UNASKED = 5000
_LENGTHS = ("length_scale", "decay")


@dataclass(frozen=True, eq=False)
class Guidance:
    """The GP sees `series`, which is what earlier signals have left.

    `given` are the user's priors on the model's parameters; `period_prior` is for the GP's.
    """

    structure: Structure
    series: Series
    links: Mapping[str, Link]
    given: Mapping[str, Any]
    period_prior: Prior | None
    kernel: kernels.Kernel | None
    seed: int

    @cached_property
    def period_link(self) -> tuple[str, Link] | None:
        """The parameter that the scan should guide. One called period is guided, linked or not."""
        named = [name for name in self.structure.signal_names if plain(name) == "period"][-1:]
        linked = [(name, link) for name, link in self.links.items() if link.source == "period"]
        return next(iter([*linked, *((name, Link("period")) for name in named)]), None)

    @cached_property
    def hyper(self) -> HyperPosterior:
        """Nothing is computed until it is asked for."""
        series, priors = self.series, {}
        if self.period_link and (period := self._period_base()) is not None:
            priors["period"] = period
        for name in series.per_group("jitter"):
            if name in self.links and (jitter := self._given_base(name)) is not None:
                priors[name] = jitter
        noise = self.structure.noise
        if not self.period_link:
            noise = StandardNoise()
        elif self._decays or not isinstance(noise, StandardNoise):
            noise = StandardNoise(adapts=True)
        return prepare(series, self.kernel or self._default_kernel(), priors, noise, self.seed)

    @cached_property
    def _decays(self) -> bool:
        """Whether a length is wanted beside a period. The periodic kernel has none along x."""
        wanted = any(link.source in _LENGTHS for link in self.links.values())
        return wanted and self.kernel is None and self.period_link is not None

    def _default_kernel(self) -> kernels.Kernel:
        linear_time = len(self.series) > _MOST_DENSE_POINTS and self.series.x.ndim == 1
        if self._decays:
            return kernels.QuasiPeriodic(linear_time=linear_time)
        if self.period_link:
            return kernels.Periodic()
        return kernels.Matern(nu=2.5) if linear_time else kernels.SquaredExponential()

    @cached_property
    def _links(self) -> dict[str, Link]:
        """With each source as the kernel names it."""
        return {
            name: replace(link, source="decay")
            if self._decays and link.source in _LENGTHS
            else link
            for name, link in self.links.items()
        }

    @property
    def _is_worthwhile(self) -> bool:
        asked = self.period_link or self.kernel or any(link.asked for link in self.links.values())
        most = _MOST_POINTS_UNASKED if self.series.x.ndim == 1 else _MOST_DENSE_POINTS
        return bool(asked) or len(self.series) <= most

    def _given_base(self, name: str) -> Prior | float | None:
        given = lookup(self.given, name)
        prior = None if given is None else as_prior(given, name)
        return prior.base if isinstance(prior, DataDriven) else prior

    def _period_base(self) -> Prior | float | None:
        assert self.period_link
        name, link = self.period_link
        prior = self._given_base(name)
        if prior is None or link.transform is None:
            return self.period_prior if prior is None else prior
        if not isinstance(prior, Prior):
            return float(self.periods(np.array([prior]))[0])
        return self.period_prior or LogUniform(*np.sort(self.periods(prior.ppf([1e-6, 1 - 1e-6]))))

    def periods(self, values: Array) -> Array:
        """The periods that values of the guided parameter stand for."""
        assert self.period_link
        span = self.structure.series.span
        return self.period_link[1].inverse(values, span * 1e-9, span * 1e6)

    def with_linked_bases(self) -> dict[str, Any]:
        """The user's priors, and the GP's base prior for each linked parameter without one."""
        priors = dict(self.given)
        for name, link in self._links.items():
            if link.source not in self.hyper.priors:
                raise InputError(
                    f"{name} is linked to {link.source!r}, which the GP does not have. Its "
                    f"hyper-parameters are: {', '.join(self.hyper.priors)}."
                )
            if lookup(priors, name) is None and not isinstance(
                self.structure.defaults[name], Prior
            ):
                base = self.hyper.priors[link.source]
                priors[name] = (
                    link.base(base) if isinstance(base, Prior) else link(np.array(base))[()]
                )
        return priors

    def with_reuse(self, priors: Priors, reuse: Reuse) -> dict[str, Prior | float]:
        """Each linked base prior, updated by the GP as far as the policy allows."""
        updated = dict(priors)
        for name, link in self._links.items() if reuse.policy != "none" else ():
            base, is_free = priors[name], isinstance(self.hyper.priors[link.source], Prior)
            if not (is_free and isinstance(base, Prior) and base.role != "data-driven"):
                continue
            if self._is_worthwhile:
                updated[name] = link.carry(self.hyper.prior(link.source, reuse), base)
            else:
                origin = f"{base.origin}, not updated: too many points for the default GP"
                updated[name] = replace(base, origin=origin)
        return updated

    def hints(self, priors: Priors) -> PeriodHints | None:
        if not self.period_link or not isinstance(prior := priors[self.period_link[0]], Prior):
            return None
        if (found := self.hyper.hints) is None:
            return None
        name, link = self.period_link
        starts = [Start(noise, [self._renamed(s) for s in every]) for noise, every in found.starts]
        # A prior from other rows may be narrower than any peak here.
        peaks = found.peaks
        if isinstance(prior, DataDriven):
            peaks = np.append(peaks, 1 / self.periods(prior.ppf([0.2, 0.5, 0.8])))
        guide = link.factor(found.guide, prior)
        return replace(found, name=name, guide=guide, peaks=peaks, starts=starts, from_period=link)

    def _renamed(self, values: Mapping[str, float]) -> dict[str, float]:
        """The GP's noise is the model's. So is its amplitude, unless the function is a user's."""
        structure, own = self.structure, ("period", "amplitude", "length_scale")
        renamed = {name: value for name, value in values.items() if name not in own}
        if not isinstance(structure.noise, StandardNoise):
            renamed = {name: value for name, value in renamed.items() if plain(name) == "jitter"}
        if structure.signal and structure.periods:
            size = min(values["amplitude"], 3 * self._scatter)
            renamed[structure.of_signal(structure.signal.size, structure.count - 1)] = size
        return renamed

    @cached_property
    def _scatter(self) -> float:
        return float(np.std(self.series.y - self.series.scales.centres[self.series.group]))
