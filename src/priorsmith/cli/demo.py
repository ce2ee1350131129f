"""`priorsmith demo`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

import priorsmith as ps
from priorsmith.cli import options
from priorsmith.cli.outputs import FIT_FILES, prepare_folder, write_fit
from priorsmith.cli.terminal import announce_written, showing_progress, strict_json

_DATA_FILE = "simulated.csv"


def demo(
    context: Context,
    out: Annotated[
        Path, Option(metavar="DIR", help="Write the data and what fit --out writes here.")
    ] = Path("priorsmith-demo"),
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Simulate a star with a planet, and fit its orbit."""
    table = out / _DATA_FILE
    prepare_folder(out, (_DATA_FILE, *FIT_FILES), None)
    with showing_progress():
        from priorsmith.cli.simulation import DESCRIPTION, simulated_table
        from priorsmith.data.files import write_atomically

        write_atomically(table, lambda path: path.write_text(simulated_table()))
        result = ps.fit(ps.read(table), ps.models.Keplerian(), seed=seed)
    print(strict_json(result.to_dict()) if as_json else f"{DESCRIPTION}\n\n{result}")
    announce_written(table, *write_fit(result, out, "Simulated radial velocities", context))
