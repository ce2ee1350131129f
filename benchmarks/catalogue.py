"""`priorsmith batch`: agreement with single calls, scaling, memory, and speed beside cuPeriod."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import distributed
import loky
import numpy as np
import pandas as pd
import psutil
from pyarrow import parquet

import priorsmith as ps
from benchmarks.period_finders import cuperiod_best
from benchmarks.surveys import SURVEYS, Survey, is_right, show
from priorsmith.catalogue import object_seed
from priorsmith.catalogue.worker import ONE_THREAD

COLLECTIONS = ("s82-all", "asas", "ztf", "cepheids")
SCALED = ("s82-g", "s82-all", "asas")
COMPARED = ["period", "low", "high", "probability", "log_bayes_factor"]
SIMULATED_POINTS, SIMULATED_RANGE = 20, (2.5, 4)


def write(survey: Survey, every: int, folder: Path) -> tuple[Path, dict[str, float]]:
    """The stars as one table with its rows shuffled, and their known periods."""
    names, stars, periods = zip(*survey.stars(every), strict=True)
    path = folder / "stars.parquet"
    pd.concat(stars).sample(frac=1, random_state=0).to_parquet(path, index=False)
    return path, dict(zip(names, periods, strict=True))


def start(path: Path, out: Path, period_range, *where: str) -> psutil.Popen:
    bounds = ["--period-range", *map(str, period_range)] if period_range else []
    command = [sys.executable, "-m", "priorsmith", "batch", path, "--out", out, *bounds, *where]
    return psutil.Popen(command, stdout=subprocess.DEVNULL)


def finish(driver: psutil.Popen, out: Path) -> pd.DataFrame:
    if driver.wait():
        raise SystemExit("The batch failed.")
    return pd.read_parquet(out / "results").set_index("object_id").sort_index()


def wait_for_rows(driver: psutil.Popen, out: Path, count: float) -> bool:
    """Whether the driver is still running once it has saved so many."""
    while driver.poll() is None:
        parts = (out / "results").glob("*.parquet")
        if sum(parquet.read_metadata(part).num_rows for part in parts) >= count:
            return True
        time.sleep(0.2)
    return False


@contextmanager
def two_dask_workers() -> Iterator[distributed.Client]:
    loopback = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    loopback["host"] = "127.0.0.1"
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def local_worker(driver: psutil.Popen) -> int:
    return next(p.pid for p in driver.children() if "LokyProcess" in " ".join(p.cmdline()))


def alone(name: str, star: pd.DataFrame, period_range) -> pd.Series:
    hyper = ps.hyperposterior(ps.read(star), period_range=period_range, seed=object_seed(0, name))
    found = hyper.modes[0].to_dict() | {"log_bayes_factor": hyper.log_bayes_factor}
    return pd.Series(found, name=name)[COMPARED].astype(float)


def agreement(arguments: argparse.Namespace, folder: Path) -> None:
    """Each run loses a worker after a fifth of its rows, and its driver after half."""
    for name in arguments.collections:
        bounds = SURVEYS[name].period_range
        path, periods = write(SURVEYS[name], arguments.every, folder)
        with loky.ProcessPoolExecutor(2, env=ONE_THREAD) as pool:
            stars = pd.read_parquet(path).groupby("object_id")
            calls = [pool.submit(alone, *star, bounds) for star in stars]
            expected = pd.DataFrame([call.result() for call in calls])
        with two_dask_workers() as client:
            for place, where, a_worker in (
                ("local", ("--workers", "2"), local_worker),
                (
                    "dask",
                    ("--scheduler", client.scheduler.address),
                    lambda _: min(client.run(os.getpid).values()),
                ),
            ):
                out, kills = folder / f"{name}-{place}", 0
                driver = start(path, out, bounds, *where)
                for share, victim in ((0.2, a_worker), (0.5, lambda driver: driver.pid)):
                    if wait_for_rows(driver, out, share * len(periods)):
                        with suppress(StopIteration, psutil.NoSuchProcess):
                            psutil.Process(victim(driver)).kill()
                            kills += 1
                driver.wait()
                rows = finish(start(path, out, bounds, *where), out)
                same = rows[COMPARED].eq(expected).all(axis=1).sum()
                counts = {"stars": len(periods), "rows": len(rows), "identical": same}
                show(f"{name}, {place}", counts | {"kills": kills})


def timed(path: Path, out: Path, period_range, workers: int) -> tuple[float, pd.DataFrame]:
    """The whole command, with its start."""
    started = time.perf_counter()
    rows = finish(start(path, out, period_range, "--workers", str(workers)), out)
    return time.perf_counter() - started, rows


def analysis_seconds(out: Path) -> float:
    """From the empty file that opens the results to the last one."""
    return np.ptp([part.stat().st_mtime for part in (out / "results").iterdir()])


def scaling(arguments: argparse.Namespace, folder: Path) -> None:
    for name in SCALED:
        path, periods = write(SURVEYS[name], arguments.every, folder)
        outs = {workers: folder / f"{name}-{workers}" for workers in (1, 2)}
        whole = [timed(path, out, SURVEYS[name].period_range, n)[0] for n, out in outs.items()]
        analysis = map(analysis_seconds, outs.values())
        for part, (one, two) in {"whole command": whole, "without its start": analysis}.items():
            seconds = {"1 worker, s": one, "2, s": two, "ratio": one / two}
            show(f"{name}, {part}", {"stars": len(periods)} | seconds)


def simulate(count: int, path: Path) -> None:
    rng = np.random.default_rng(0)
    star = rng.permutation(np.repeat(np.arange(count), SIMULATED_POINTS))
    times, periods = rng.uniform(0, 20, len(star)), rng.uniform(2.7, 3.7, count)
    mag = np.sin(2 * np.pi * times / periods[star]) + rng.normal(0, 0.2, len(star))
    table = pd.DataFrame({"object_id": star, "time": times, "mag": mag, "mag_err": 0.2})
    table.round(5).to_csv(path, index=False)


def memory(arguments: argparse.Namespace, folder: Path) -> None:
    """Resident memory, sampled five times a second."""
    peaks = []
    for count in (2000 // arguments.every, 20_000 // arguments.every):
        simulate(count, path := folder / "simulated.csv")
        out, own, whole = folder / f"out{count}", 0, 0
        driver = start(path, out, SIMULATED_RANGE, "--workers", "2")
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                sizes = [p.memory_info().rss / 1e6 for p in (driver, *driver.children(True))]
                own, whole = max(own, sizes[0]), max(whole, sum(sizes))
            time.sleep(0.2)
        figures = {"driver, MB": own, "all processes, MB": whole}
        failed = finish(driver, out).error.count()
        show(
            f"{count:,} simulated objects",
            figures | {"failed": failed, "seconds": analysis_seconds(out)},
        )
        peaks.append(pd.Series(figures))
    show("ratio of peak memory", (peaks[1] / peaks[0]).rename(lambda n: n[:-4]).to_dict())


def peers(arguments: argparse.Namespace, folder: Path) -> None:
    """Two single-threaded processes each. Every time includes starting them."""
    survey = SURVEYS["s82-g"]
    path, periods = write(survey, arguments.every, folder)
    truth = pd.Series(periods).sort_index()
    ours, rows = timed(path, folder / "out", survey.period_range, 2)
    show("priorsmith", {"stars/s": len(truth) / ours, "right": is_right(rows.period, truth).mean()})
    stars = [star.sort_values("time") for _, star in pd.read_parquet(path).groupby("object_id")]
    for method in ("MHAOV", "PDM"):
        # The first round fills the peer's cache of compiled code.
        for some in (stars[:1], stars):
            started = time.perf_counter()
            with loky.ProcessPoolExecutor(2, env=ONE_THREAD) as pool:
                calls = [pool.submit(cuperiod_best, method, s, survey.period_range) for s in some]
                found = [call.result() for call in calls]
            seconds = time.perf_counter() - started
        figures = {"stars/s": len(truth) / seconds, "right": is_right(found, truth).mean()}
        show(f"cuPeriod {method}", figures | {"our speed over its": seconds / ours})


PARTS = {part.__name__: part for part in (agreement, scaling, memory, peers)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--every", type=int, default=1, help="use every Nth object")
    parser.add_argument("--collections", nargs="+", default=COLLECTIONS, help="for agreement")
    arguments = parser.parse_args()
    for name in arguments.part:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](arguments, Path(folder))


if __name__ == "__main__":
    main()
