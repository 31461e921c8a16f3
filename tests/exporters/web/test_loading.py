"""What the page does offline, after a new export, and when it cannot trust itself."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from plugdx.exporting import write_manifest


@pytest.fixture
def site(clinic_site, tmp_path):
    return shutil.copytree(clinic_site, tmp_path / "root" / "a folder")


def saved(tab):
    expect(tab.page.locator("#offline")).to_have_text("Works offline")
    return tab


def test_consult_serves_a_page_that_still_works_when_the_server_and_network_are_gone(
    new_tab, clinic
):
    launch = "import sys; from plugdx._cli import main; sys.exit(main())"
    command = [sys.executable, "-c", launch, "consult", clinic.folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stdout if line.startswith("Serving"))
            address = line.split(" at ")[-1].split()[0]
            assert address.startswith("http://127.0.0.1:")
            tab = saved(new_tab().open(address))
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0

    tab.context.new_cdp_session(tab.page).send("Network.clearBrowserCache")
    tab.context.set_offline(True)
    saved(tab.open(f"{address}index.html?from=bookmark")).answer("temp", "39.5")
    visit = clinic.consult()
    visit.answer("temp", 39.5)
    assert tab.probabilities == pytest.approx(visit.probabilities, abs=1e-4)
    assert all(request.url.startswith(address) for request in tab.requests)


def test_a_new_export_at_the_same_address_replaces_the_saved_one(
    new_tab, site, serving, export, modn_model, tmp_path
):
    new = shutil.copytree(modn_model.folder, tmp_path / "new")
    write_manifest(new, modn_model.manifest | {"cutoff": 0.9})
    with serving(site.parent) as root:
        address = f"{root}a folder/"
        tab = saved(new_tab().open(address))
        assert tab.page.is_hidden("#outdated")
        export(new, site)
        tab.restart()
        expect(tab.page.locator("#outdated")).to_be_visible()
        saved(tab.open(address))
        assert tab.probabilities == pytest.approx(modn_model.consult().probabilities, abs=1e-4)
    # A worker answers the page while it is still clearing out the old version.
    tab.page.evaluate("""async () => {
        const worker = (await navigator.serviceWorker.ready).active;
        if (worker.state === "activating") await new Promise((go) => (worker.onstatechange = go));
    }""")
    assert len(list(site.glob("app-*"))) == len(tab.page.evaluate("caches.keys()")) == 1
    tab.context.set_offline(True)
    assert tab.open(address).page.title() == "new"
    assert "within the model's cut-off of 0.90" in tab.answer("age", "30").verdict


def test_the_first_reload_after_a_new_export_shows_it_and_a_withdrawn_page_stays_withdrawn(
    new_tab, site, serving, export, clinic
):
    with serving(site) as address:
        tab = saved(new_tab().open(address))
        export(clinic.folder, site, "title=Second")
        tab.page.reload()
        assert tab.page.title() == "Second"
        saved(tab.settle())
        shutil.rmtree(site)
        assert tab.page.reload().status == 404
    with pytest.raises(Exception, match="ERR_"):
        tab.page.goto(address)


def shift_a_check(site):
    path = next(site.glob("app-*/model.json"))
    description = json.loads(path.read_bytes())
    description["checks"][-1]["probabilities"][0] += 2e-4
    path.write_text(json.dumps(description))


def damage_the_graph(site):
    with (site / "model.onnx").open("r+b") as graph:
        graph.seek(5000)
        graph.write(b"flipped")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [(shift_a_check, "self-check failed"), (damage_the_graph, "model.onnx is missing, damaged")],
)
def test_a_page_that_cannot_prove_itself_refuses_to_predict(new_tab, site, serving, spoil, reason):
    spoil(site)
    with serving(site) as address:
        page = new_tab().open(address).page
    assert reason in page.inner_text("#refusal")
    assert page.locator("#bars, #question, button:visible").count() == 0
