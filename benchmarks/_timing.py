"""Timing calls and commands."""

import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

PLUGDX = Path(sys.executable).with_name("plugdx")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def in_turn(rounds: int, number: int, *actions: Callable[[], object]) -> list[float]:
    """Each action's median seconds. They take turns, so that a busy spell slows all alike."""
    times = [[timeit.timeit(a, number=number) / number for a in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command(*words: object, **environment: str) -> Callable[[], object]:
    return lambda: subprocess.run(
        list(map(str, words)), check=True, capture_output=True, env=os.environ | environment
    )
