"""Shares tasks between this process and others, one for each further core."""

import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

import cloudpickle
import loky
import torch

from .._plugins.lookup import registry
from .threads import using_threads

_Result = TypeVar("_Result")
_Warnings = list[tuple[str, type[Warning]]]

_received: dict[str, Any] = {}
"""In a worker: the tasks, and the threads that it may use."""


@contextmanager
def shared_out(
    tasks: Sequence[Callable[[], _Result]], alone: bool = False
) -> Iterator[Iterator[_Result]]:
    """Their results in order, worked out on as many cores as torch may use.

    This process works from the front and the others from the back, so a short list never waits for
    them to start. Whatever another process cannot do is done here: an error is then raised as it
    would be without them, and a task that cannot be pickled still runs.

    Args:
        tasks: Functions of no arguments. Each process has the plugins that this one has.
        alone: Whether to use this process only, as when the tasks share a GPU.

    >>> with plugdx.training.shared_out([int, float]) as results:
    ...     list(results)
    [0, 0.0]
    """
    processes = 1 if alone else min(loky.cpu_count(), torch.get_num_threads(), len(tasks))
    # As many in every process, so that a result does not depend on where it was worked out.
    threads = max(torch.get_num_threads() // processes, 1)
    waiting = deque(range(len(tasks)))
    done: list[Future[tuple[_Result, _Warnings] | None]] = [Future() for _ in waiting]

    def serve(worker: Any, pickled: bytes) -> None:
        with suppress(Exception):  # the list is empty, or the worker is of no use
            worker.submit(_receive, pickled).result()
            while True:
                number, result = waiting.pop(), None
                try:
                    result = worker.submit(_run, number).result()
                finally:
                    done[number].set_result(result)

    def results() -> Iterator[_Result]:
        for number, task in enumerate(tasks):
            with suppress(IndexError):
                done[waiting.popleft()].set_result(None)
            if (found := done[number].result()) is None:
                with using_threads(threads):
                    result = task()
            else:
                result, raised = found
                for message, kind in raised:
                    warnings.warn(message, kind, stacklevel=2)
            yield result

    with ExitStack() as stack:
        if processes > 1 and (pickled := _pickled(tasks, threads)):
            for _ in range(processes - 1):
                worker = loky.ProcessPoolExecutor(1)
                stack.callback(worker.shutdown, kill_workers=True)
                Thread(target=serve, args=(worker, pickled), daemon=True).start()
        yield results()


def _pickled(tasks: Sequence[Callable[[], object]], threads: int) -> bytes | None:
    """A class that was registered from a notebook travels whole."""
    with suppress(Exception):
        pickled: bytes = cloudpickle.dumps((tasks, threads, registry().entries))
        return pickled
    return None


def _receive(pickled: bytes) -> None:
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 - no progress bars, for as long as it lives
    _received["tasks"], _received["threads"], registry().entries = cloudpickle.loads(pickled)


def _run(number: int) -> tuple[object, _Warnings]:
    with warnings.catch_warnings(record=True) as raised, using_threads(_received["threads"]):
        result = _received["tasks"][number]()
    return result, [(str(warning.message), warning.category) for warning in raised]
