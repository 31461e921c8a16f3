import os
import subprocess
import sys

from plugdx._tables import write_table

STALLED = """
import pandas as pd
from plugdx._tables import write_table

def frames():
    yield pd.DataFrame({"child": ["Amina"] * 2_000})
    print(flush=True)
    input()

write_table(frames(), "killed.xlsx")
"""


def test_the_next_run_clears_what_a_killed_one_left_and_spares_a_live_one(tmp_path):
    (system := tmp_path / "system").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(system)}
    command = [sys.executable, "-c", STALLED]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes) as writer:
        writer.stdout.readline()
        write_table([], tmp_path / "next.csv")
        writer.kill()
    assert any(b"Amina" in path.read_bytes() for path in tmp_path.glob(".*/*"))
    (tmp_path / ".plugdx-0123456789ab.part").write_text("Amina, left by an earlier version")
    write_table([], tmp_path / "next.csv")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["next.csv", "system"]
