"""The timed work of speed.py. Each case runs in a process of its own and prints one JSON line.

Times are wall seconds. Imports and a first small run are left out, for the peers as for forewarn.
"""

import json
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from speed_data import TARGET, Export

import forewarn

WARM_UP_ROWS = 2_000


def timed(work):
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def median_time(work, runs):
    return statistics.median(timed(work)[1] for _ in range(runs))


def warm_up(export, target=TARGET):
    frame = pl.scan_parquet(export.file(".parquet")).head(WARM_UP_ROWS).collect()
    monitor = forewarn.fit(frame, target)
    monitor.stream().push(frame[:1])
    return monitor.score(frame)


def arrays(export):
    """All rows and the healthy ones, in the layout in which a frame hands them over."""
    readings = export.frame().drop("time").to_numpy()
    return readings, readings[: export.healthy_rows]


def prepare(export, suffix):
    return {"path": str(export.file(suffix)), "healthy": export.healthy, "target": TARGET}


def in_memory(export):
    warm_up(export)
    frame = export.frame()
    monitor, fit = timed(lambda: forewarn.fit(frame, TARGET, healthy=export.healthy))
    _, score = timed(lambda: monitor.score(frame).events)
    return {"fit": fit, "score": score}


def library(export, every_tag):
    target, path = None if every_tag else TARGET, export.file(".parquet")
    with TemporaryDirectory() as folder:
        warm_up(export, target).report(Path(folder, "report.html"))
        monitor, fit = timed(lambda: forewarn.fit(path, target, healthy=export.healthy))
        result, score = timed(lambda: monitor.score(path))
        _, events = timed(lambda: result.events)
        _, report = timed(lambda: result.report(Path(folder, "report.html")))
        _, save = timed(lambda: monitor.save(Path(folder, "monitor.fw")))
        _, load = timed(lambda: forewarn.load(Path(folder, "monitor.fw")))
    return {"fit": fit, "score": score + events, "report": report, "save and load": save + load}


def stream(export, every_tag):
    frame = export.frame()
    monitor = forewarn.fit(frame, None if every_tag else TARGET, healthy=export.healthy)
    seconds = {}
    for name, size in (("one row", 1), ("100 rows", 100)):
        push = monitor.stream().push
        batches = list(frame[: size * WARM_UP_ROWS].iter_slices(size))
        push(batches[0])
        times = [timed(lambda push=push, rows=rows: push(rows))[1] for rows in batches[1:]]
        seconds[name] = statistics.median(times)
    return seconds


def pyod_pca(export):
    from pyod.models.pca import PCA

    readings, healthy = arrays(export)
    PCA().fit(healthy[:WARM_UP_ROWS])
    model, fit = timed(lambda: PCA().fit(healthy))
    _, score = timed(lambda: model.predict(readings))
    row = readings[-1:].copy()
    return {"fit": fit, "score": score, "one row": median_time(lambda: model.predict(row), 500)}


def pyod_autoencoder(export):
    from pyod.models.auto_encoder import AutoEncoder

    _, healthy = arrays(export)
    AutoEncoder(epoch_num=1, verbose=0).fit(healthy[:WARM_UP_ROWS])
    return {"fit": timed(lambda: AutoEncoder(verbose=0).fit(healthy))[1]}


def hampel(export):
    import hampel_filter

    values = export.frame()[TARGET].to_numpy(writable=True)[:2_000_000]
    filters = {
        "seconds": lambda values: forewarn.hampel(values, window=21),
        "peer": lambda values: hampel_filter.hampel(values, window_size=10),
        "parallel peer": lambda values: hampel_filter.hampel(values, window_size=10, parallel=True),
    }
    figures = {"values": len(values)}
    for name, clean in filters.items():
        clean(values[:100])
        figures[name] = median_time(lambda clean=clean: clean(values), 3)
    return figures


def polars_read(export):
    path = export.file(".csv")
    return {"seconds": median_time(lambda: pl.read_csv(path, try_parse_dates=True), 3)}


def training(_, network, share):
    import training as bench

    model, peer, plant, tags = {
        "SDSAE-BP": (bench.SdsaeBp, bench.torch_sdsae, "heater", 11),
        "CAE": (bench.Cae, bench.torch_cae, "turbine", 10),
    }[network]
    return bench.side_by_side(network, model, peer, bench.training_on(plant, tags), share)


if __name__ == "__main__":
    case, folder, size, arguments = json.loads(sys.argv[1])
    print(json.dumps(globals()[case](Export(Path(folder), *size), *arguments)))
