"""One new file, in a copy of the package, is all that a model, kernel, format or bridge needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import priorsmith as ps
from priorsmith.storage.codec import ResultCodec

ADDED = {
    "models/plain_wave.py": """
from dataclasses import dataclass
from priorsmith.models.sinusoid import Sinusoid

@dataclass(frozen=True)
class PlainWave(Sinusoid):
    name = "plain_wave"
""",
    "gp/kernels.py": """
__all__ += ["NewBell"]

@dataclass(frozen=True, kw_only=True)
class NewBell(SquaredExponential):
    pass
""",
    "data/formats/pairs.py": """
import json
from priorsmith.data.containers import as_table

def recognises(file):
    return file.head.startswith("{")

def parse(file):
    return as_table(json.loads(file.text()))
""",
    "bridges/newlib.py": "sampler = 'found'",
}
CHECKS = """
import priorsmith as ps
from priorsmith.cli import options
from priorsmith.storage.codec import ResultCodec

assert options.ModelName("plain_wave").name == "PlainWave" and "PlainWave" in dir(ps.models)
assert "PlainWave" in ps.models.BUILT_IN.values()
for kind, value in {"plain_wave": ps.models.PlainWave(), "new-bell": ps.kernels.NewBell()}.items():
    saved = ResultCodec().encode(value)
    assert saved["kind"] == kind and ResultCodec().decode(saved) == value
assert ps.read("star.json").y.tolist() == [3, 5]
assert ps.bridges.newlib.sampler == "found" and "newlib" in ps.bridges.LIBRARIES
"""


def test_one_file_is_enough(tmp_path):
    package = tmp_path / "priorsmith"
    shutil.copytree(Path(ps.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, code in ADDED.items():
        with (package / name).open("a", encoding="utf-8") as file:
            file.write(code)
    (tmp_path / "star.json").write_text('{"time": [1, 2], "flux": [3, 5]}')
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", CHECKS], cwd=tmp_path, env=environment, check=True)


def test_a_model_has_the_name_of_its_file():
    for name, kind in ps.models.BUILT_IN.items():
        assert getattr(ps.models, kind).name == name


def test_no_rename_loses_a_kind_that_saved_files_hold():
    models = {"sinusoid", "fourier", "eclipsing", "keplerian"}
    kernels = {"matern", "periodic", "power-exponential", "quasi-periodic", "squared-exponential"}
    assert models | kernels <= ResultCodec.kinds.keys()
