"""Parametric models of a signal. A module here is one if it defines a class of its own name."""

import re
from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

# Only for editors and type checkers. A model works without a line here.
if TYPE_CHECKING:
    from priorsmith.models.custom import Custom as Custom
    from priorsmith.models.eclipsing import Eclipsing as Eclipsing
    from priorsmith.models.fourier import Fourier as Fourier
    from priorsmith.models.keplerian import Keplerian as Keplerian
    from priorsmith.models.sinusoid import Sinusoid as Sinusoid

# The files are read, not imported, so that the command's help need not wait for Numba.
_HOMES = {
    name: path.stem
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.M)
    if name.lower() == path.stem.replace("_", "")
}
#: The class for each name that the command, a batch and a saved file can hold. Custom needs code.
BUILT_IN = MappingProxyType({home: name for name, home in _HOMES.items() if name != "Custom"})

if not TYPE_CHECKING:
    __all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(_HOMES)
