"""Reruns every benchmark, each with its peers, and prints the tables of docs/benchmarks.md.

Timings come first, one script at a time. Scores are then worked out with a script on each core.
"""

import argparse
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from _timing import ONE_THREAD


def _passes(script: Path, data: Path, part: str) -> bool:
    done = subprocess.run(
        [sys.executable, script, data, "--only", part],
        env=os.environ | (ONE_THREAD if part == "scores" else {}),
        stdout=subprocess.PIPE,
        text=True,
    )
    if done.stdout or done.returncode:
        print(f"\n# {script.stem}{' FAILED' * bool(done.returncode)}\n{done.stdout}", flush=True)
    return not done.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    data, here = parser.parse_args().data, Path(__file__)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    found = set(here.parent.glob("[!_]*.py")) - {here}
    scripts = sorted(found, reverse=True)
    passed = [_passes(script, data, "timed") for script in scripts]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed += pool.map(lambda script: _passes(script, data, "scores"), scripts)
    return not all(passed)


if __name__ == "__main__":
    raise SystemExit(main())
