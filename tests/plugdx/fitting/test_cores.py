import os
import threading
import time
import warnings
from functools import partial

import loky
import pytest

import plugdx
from plugdx._fitting.cores import shared_out
from plugdx._fitting.threads import using_threads

pytestmark = pytest.mark.skipif(loky.cpu_count() < 2, reason="needs two cores")


def test_another_process_takes_tasks_from_the_back_and_its_warnings_arrive(tmp_path):
    def first():
        for _ in range(1200):
            if (tmp_path / "done").exists():
                break
            time.sleep(0.1)
        return "first", os.getpid()

    def last():
        warnings.warn("from afar", plugdx.DataWarning, stacklevel=1)
        (tmp_path / "done").touch()
        return "last", os.getpid()

    with (
        using_threads(2),
        pytest.warns(plugdx.DataWarning, match="from afar"),
        shared_out([first, last]) as results,
    ):
        names, processes = zip(*results, strict=True)
    assert names == ("first", "last")
    assert processes[0] == os.getpid() != processes[1]


def test_tasks_that_cannot_travel_run_here():
    tasks = [partial(lambda n, _: n, n, threading.Lock()) for n in range(3)]
    with using_threads(2), shared_out(tasks) as results:
        assert list(results) == [0, 1, 2]
