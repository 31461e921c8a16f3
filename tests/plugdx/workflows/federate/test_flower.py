"""The commands, through a real SuperLink and real SuperNodes on loopback."""

import json
import subprocess
import sys
import time

import mlflow
import pytest

import plugdx
from plugdx import UserError
from plugdx_plugins.commands.federate.flower.link import open_link
from plugdx_plugins.commands.federate.flower.service import free_port
from plugdx_plugins.commands.federate.settings import Address, Coordination


def test_a_rehearsal_over_tls_gives_a_model_a_run_a_report_and_logs(clinics, cli, tmp_path):
    out, rounds = tmp_path / "model", "federation.rounds=8"
    status, output, errors = cli(
        "federate", clinics["north"], "--set", rounds, "--out", out, "--rehearse", *clinics.values()
    )
    assert status == 0, errors
    assert "Round 7: finish" in output
    manifest = plugdx.load(out).manifest
    assert list(manifest["sites"]) == ["north", "south"]
    assert mlflow.get_run(manifest["run"]).data.tags["sites"] == "north, south"
    beside = tmp_path / "model-federation"
    assert "This site&#39;s own model" in (beside / "report.html").read_text("utf-8")
    logged = [json.loads(path.read_bytes()) for path in sorted(beside.glob("sent/north/*.json"))]
    received = json.loads((beside / "metrics.json").read_bytes())["sites"]["north"]["bytes_sent"]
    assert len(logged) == 8 and sum(entry["bytes"] for entry in logged[:-1]) == received
    assert not any(b"Zebulon" in path.read_bytes() for path in beside.glob("sent/*/*"))


def test_a_site_rejoins_and_a_killed_coordinator_resumes(clinics, tmp_path):
    link, started = f"127.0.0.1:{free_port()}", []

    def start(*arguments):
        command = [sys.executable, "-u", "-m", "plugdx", *map(str, arguments), "--link", link]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        return started[-1]

    def coordinator():
        settings = "federation={sites: [north, south], rounds: 9}"
        return start("federate", clinics["north"], "--set", settings, "--out", "model")

    def wait_for(process, words):
        assert any(words in line for line in process.stdout)

    try:
        first = coordinator()
        north, south = (start("join", path, "--site", name) for name, path in clinics.items())
        wait_for(first, "Round 3")
        south.kill()
        south = start("join", clinics["south"], "--site", "south")
        wait_for(first, "Round 5")
        first.kill()
        time.sleep(2)  # its SuperLink stops with it
        output, _ = (second := coordinator()).communicate(timeout=600)
        assert second.returncode == 0
        assert "Round 4: train, as before" in output and "Round 6: blend\n" in output
        assert [site.wait(timeout=120) for site in (north, south)] == [0, 0]
    finally:
        for process in started:
            process.kill()
    assert list(plugdx.load(tmp_path / "model").manifest["sites"]) == ["north", "south"]


def test_a_site_that_stays_away_is_named():
    settings = Coordination(sites=["north"], patience=1)
    with (
        open_link(Address("127.0.0.1", free_port()), settings, lambda: None) as link,
        pytest.raises(UserError, match="the site 'north' has been away"),
    ):
        link.ask({"north": b"?"})
