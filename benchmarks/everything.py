"""Reruns every benchmark, each with its peers, and prints the tables of docs/benchmarks.md."""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    data, here = parser.parse_args().data, Path(__file__)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = []
    for script in sorted(set(here.parent.glob("[!_]*.py")) - {here}):
        print(f"\n# {script.stem}\n", flush=True)
        if subprocess.run([sys.executable, script, data]).returncode:
            failed.append(script.name)
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    raise SystemExit(main())
