"""The parts of a result as JSON, with their arrays set aside for netCDF."""

import hashlib
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priorsmith import models
from priorsmith.errors import InputError
from priorsmith.gp import kernels
from priorsmith.gp.kernel_algebra import Combined
from priorsmith.gp.kernel_noise import KernelNoise
from priorsmith.gp.matrix_noise import MatrixNoise
from priorsmith.gp.modes import Mode
from priorsmith.inference.result import Diagnostics, Evidence
from priorsmith.priors.base import Prior
from priorsmith.priors.joint import JointPrior
from priorsmith.priors.standard import Distribution, as_prior
from priorsmith.priors.storage import Codec, encode
from priorsmith.regression.noise import StandardNoise
from priorsmith.storage import stand_ins

# These names, and the classes' field names, are the file format. QuasiPeriodic is "quasi-periodic".
_KINDS: dict[str, type] = {
    **{kind: getattr(models, name) for kind, name in models.BUILT_IN.items()},
    **{
        re.sub(r"\B(?=[A-Z])", "-", name).lower(): getattr(kernels, name)
        for name in kernels.__all__
        if name != "Kernel"
    },
    "standard noise": StandardNoise,
    "kernel noise": KernelNoise,
    "matrix noise": MatrixNoise,
    "mode": Mode,
    "evidence": Evidence,
    "diagnostics": Diagnostics,
    "described prior": stand_ins.DescribedPrior,
    "described joint prior": stand_ins.DescribedJointPrior,
    "missing transform": stand_ins.MissingTransform,
}


class ResultCodec(Codec):
    """`arrays` are flat, and named by their contents, so that each is kept once."""

    kinds = MappingProxyType({**Codec.kinds, **_KINDS})

    def __init__(self, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        self.arrays = dict(arrays or {})

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            digest = hashlib.sha256(value.dtype.str.encode() + value.tobytes()).hexdigest()
            self.arrays[name := f"array_{digest[:16]}"] = value.ravel()
            return {"kind": "variable", "name": name, "shape": list(value.shape)}
        if isinstance(value, Combined):
            return self._tagged("kernel", factors=value.factors, terms=value.terms)
        if isinstance(value, models.Custom):
            settings = {"angles": list(value.angles), "offset": value.has_offset}
            return self._tagged("custom", name=value.name, defaults=value.defaults, **settings)
        if isinstance(value, Prior | JointPrior) or hasattr(value, "support"):
            prior = value if isinstance(value, JointPrior) else as_prior(value)
            assert isinstance(prior, Prior | JointPrior)
            try:
                # A SciPy family looks like a prior too, so it is kept from this branch.
                return encode(prior) if isinstance(prior, Distribution) else super().encode(prior)
            except InputError:
                return super().encode(stand_ins.described(prior))
        return super().encode(value)

    def _tagged(self, kind: str, **fields: Any) -> dict[str, Any]:
        return {"kind": kind} | {name: self.encode(field) for name, field in fields.items()}

    def refusal(self, value: Any) -> str:
        return (
            f"A result built on {type(value).__name__} cannot be saved, as that would store code. "
            "Use priorsmith's own models and kernels, or models.Custom."
        )

    def build(self, kind: str, fields: dict[str, Any]) -> Any:
        match kind:
            case "variable":
                return self.arrays[fields["name"]].reshape(fields["shape"])
            case "kernel":
                return Combined(fields["factors"], fields["terms"])
            case "custom":
                return models.Custom(stand_ins.MissingFunction(fields.pop("defaults")), **fields)
        return super().build(kind, fields)
