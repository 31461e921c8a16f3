import os
import subprocess
import sys


def test_a_console_that_cannot_show_a_columns_name_does_not_stop_a_command(make_visits, tmp_path):
    visits = make_visits(60).rename(columns={"cough": "temp ≥38"})
    visits.to_csv(tmp_path / "visits.csv", index=False)
    command = ["-m", "plugdx", "init", "visits.csv", "--targets", "dx_*", "--out", "fever.yaml"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    said = subprocess.check_output([sys.executable, *command], cwd=tmp_path, env=environment)
    assert rb"temp \u226538" in said
