import os
from functools import partial
from operator import call

import pytest

from forewarn import parallel
from forewarn.parallel import WorkerDied, as_finished, map_jobs

DIE = partial(os._exit, 1)


def test_outcomes_come_in_the_order_of_the_jobs():
    slow_first = [range(3_000_000), range(3), range(4)]
    assert list(map_jobs(sum, slow_first, workers=2)) == [4_499_998_500_000, 3, 6]


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(ValueError, match="invalid literal"):
        list(map_jobs(int, ["1", "x"], workers=2))


def test_a_job_that_kills_its_worker_harms_no_other():
    jobs = [partial(abs, -1), DIE, partial(abs, -2), partial(abs, -3)]
    outcomes = dict(as_finished(call, jobs, workers=2))
    assert isinstance(outcomes.pop(1), WorkerDied)
    assert outcomes == {0: 1, 2: 2, 3: 3}


def test_a_job_whose_worker_died_once_is_run_again(tmp_path):
    mark = str(tmp_path / "tried")
    once = f"import os\nif not os.path.exists({mark!r}): os.mkdir({mark!r}); os._exit(1)"
    assert list(as_finished(exec, [once])) == [(0, None)]


def test_workers_share_the_cores_between_their_threads(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 6)
    monkeypatch.delenv("POLARS_MAX_THREADS", raising=False)
    threads = "__import__('polars').thread_pool_size()"
    assert list(map_jobs(eval, [threads] * 2)) == [3, 3]
