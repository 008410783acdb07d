"""A real Dask scheduler with two worker processes, all on loopback."""

import os
import socket
from functools import partial
from operator import call

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

from forewarn import parallel, progress
from forewarn.fleet.run import run_fleet
from forewarn.parallel import ClusterError, WorkerDied, as_finished, map_jobs

distributed = pytest.importorskip("distributed")


def start_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "allowed_failures": 1},
    )


@pytest.fixture(scope="module")
def cluster():
    with start_cluster(2) as started:
        yield started


def test_results_equal_the_local_ones_also_when_a_worker_is_killed(
    cluster, export, plant, tmp_path
):
    names = [f"pump{number}" for number in range(8)]
    for number, name in enumerate(names):
        export(f"{name}.csv", shift=3 * number)
    path, address = plant(**dict.fromkeys([*names, "absent"], "")), cluster.scheduler_address
    local = run_fleet(path, tmp_path / "local", workers=2)
    assert local.counts == {"alarm": 7, "failed": 1, "normal": 1}
    killed = []

    def kill_a_busy_worker(task, share):
        busy = [
            worker.name for worker in cluster.scheduler.workers.copy().values() if worker.processing
        ]
        if share > 0.3 and busy and not killed:
            killed.append(cluster.workers[busy[0]].pid)
            psutil.Process(killed[0]).kill()

    for folder, listener in (("calm", None), ("killed", kill_a_busy_worker)):
        with progress.listening(listener):
            remote = run_fleet(path, tmp_path / folder, scheduler=address)
        assert [(o.entry.name, o.summary["headline"]) for o in remote.outcomes] == [
            (o.entry.name, o.summary["headline"]) for o in local.outcomes
        ]
        for name in names:
            assert_frame_equal(
                pl.read_parquet(tmp_path / folder / name / "samples.parquet"),
                pl.read_parquet(tmp_path / "local" / name / "samples.parquet"),
                rel_tol=1e-9,
            )
    assert killed


def test_a_job_that_kills_every_worker_it_meets_harms_no_other(cluster):
    jobs = [partial(os._exit, 1), *(partial(abs, -number) for number in range(1, 5))]
    outcomes = dict(as_finished(call, jobs, scheduler=cluster.scheduler_address))
    assert isinstance(outcomes.pop(0), WorkerDied)
    assert outcomes == {1: 1, 2: 2, 3: 3, 4: 4}


def test_a_cluster_without_workers_is_not_waited_for_forever(monkeypatch):
    monkeypatch.setattr(parallel, "WORKERLESS_SECONDS", 0)
    with start_cluster(0) as empty, pytest.raises(ClusterError, match="has no workers"):
        list(map_jobs(abs, [1], scheduler=empty.scheduler_address))


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "http://127.0.0.1:{}/status"])
def test_an_unreachable_scheduler_is_named(form, cli, plant, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = form.format(closed.getsockname()[1])
        done = cli("fleet", plant(pump=""), "-o", tmp_path / "out", "--scheduler", address)
    assert done.status == 2
    assert f"No Dask scheduler answers at {address}" in done.err
    assert not (tmp_path / "out").exists()


def test_a_cluster_lost_half_way_leaves_the_finished_assets_on_the_page(
    export, plant, tmp_path, monkeypatch
):
    def one_then_lost(work, jobs, **_):
        yield 0, work(jobs[0])
        raise ClusterError("It went away.")

    monkeypatch.setattr("forewarn.fleet.run.as_finished", one_then_lost)
    export("a.csv", shift=5)
    assert run_fleet(plant(a="", b=""), tmp_path / "out").counts == {"alarm": 1, "failed": 1}
