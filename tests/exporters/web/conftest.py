"""Web exports of synthetic models, served on loopback to a real Chromium."""

import os
import shutil
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import plugdx
from plugdx._cli import main
from plugdx_plugins.commands._loopback import LoopbackServer

PATIENCE_MS = int(os.environ.get("BROWSER_PATIENCE_MS", 120_000))
PNEUMONIA = "dx_<img src=x onerror=alert(1)> pneumonía"


class Tab:
    """A page in a fresh browser profile, with all that it requested and all that went wrong."""

    def __init__(self, browser, **settings):
        self.context = browser.new_context(**{"reduced_motion": "reduce", **settings})
        self.context.set_default_timeout(PATIENCE_MS)
        self.requests, self.faults, self.leaves = [], [], True
        self.context.on("request", lambda request: self.requests.append(request))
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", self._asked)

    def _asked(self, dialog):
        """Only the question before leaving is expected, and ``leaves`` answers it."""
        if dialog.type != "beforeunload":
            self.faults.append(dialog)
        return dialog.accept() if self.leaves else dialog.dismiss()

    def open(self, address):
        self.page.goto(address)
        return self.settle()

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)
        return self

    def restart(self):
        self.page.click("#restart")
        return self.settle()

    def press(self, selector):
        self.page.click(selector)
        return self.settle()

    def choose(self, question):
        self.page.click("#open summary")
        if self.page.is_visible("#open input"):
            self.page.fill("#open input", question)
        return self.press(f"#open [data-question={question}] button")

    def answer(self, question, value):
        """Pick a question from the list, and type its answer or press the choice of that name."""
        return self.choose(question).give(value)

    def finish(self):
        return self.press("#finish") if self.page.locator("#finish").count() else self

    def saved_file(self, button):
        with self.page.expect_download() as download:
            self.page.click(button)
        return download.value

    def give(self, value):
        if self.page.locator("#field").count():
            self.page.fill("#field", value)
            self.page.click("#question .primary")
        else:
            self.page.get_by_role("button", name=value, exact=True).click()
        return self.settle()

    def paste(self, note):
        self.page.fill("textarea", note)
        return self.settle()

    @property
    def question(self):
        return self.page.get_attribute("#question form", "data-question")

    @property
    def probabilities(self):
        script = "rows => rows.map((row) => [row.dataset.label, +row.dataset.probability])"
        return dict(self.page.locator("#bars li").evaluate_all(script))

    @property
    def standing(self):
        """The group in which each label is shown."""
        script = """rows => rows.map((row) =>
            [row.dataset.label, row.closest("[data-standing]")?.dataset.standing])"""
        return dict(self.page.locator("#bars li").evaluate_all(script))

    @property
    def state(self):
        return self.page.get_attribute("#verdict", "data-state")

    @property
    def verdict(self):
        return self.page.inner_text("#verdict")

    def run(self, body, given):
        """Run JavaScript that has ``given``, and ``load(name)`` for a module of the runtime."""
        app = "document.querySelector('script').src"
        load = f"const load = (name) => import(new URL(`runtime/${{name}}.js`, {app}));"
        return self.page.evaluate(f"async (given) => {{ {load} {body} }}", given)


@contextmanager
def _serving(folder):
    with LoopbackServer(folder, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.address
        finally:
            server.shutdown()


def _export(model, out, *settings):
    overrides = [f"--set={setting}" for setting in settings]
    assert main(["export", str(model), "--format", "web", "--out", str(out), *overrides]) == 0
    return out


@pytest.fixture(scope="session")
def serving():
    """``with serving(folder) as address``"""
    return _serving


@pytest.fixture(scope="session")
def export():
    """``export(model folder, out, "KEY=VALUE"...)``"""
    return _export


@pytest.fixture(scope="module")
def new_tab():
    """Playwright holds an event loop while it runs, so it does not outlive a module."""
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "the web tests need Chromium or Chrome on PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield lambda **settings: Tab(browser, **settings)
        browser.close()


@pytest.fixture(scope="session")
def clinic(make_visits, tmp_path_factory):
    """A MoDN model with every kind of question, and with markup in all that its page shows."""
    folder, chance = tmp_path_factory.mktemp("clinic"), np.random.default_rng(0)
    visits = make_visits(400).rename(columns={"dx_pneumonia": PNEUMONIA})
    visits["site"] = chance.choice([f"ward {letter}" for letter in "abcdefghijklmn"], 400)
    told = (visits["dx_malaria"] == 1) & (chance.random(400) < 0.5)
    visits["story"] = np.where(told, "fièvre et frissons", "mange bien")
    visits.to_csv(folder / "visits.csv", index=False)
    data = {"type": "table", "train": str(folder / "visits.csv"), "id": "child"}
    config = {
        "pipeline": "modn",
        "data": data | {"targets": ["dx_*"], "text": ["story"], "missing": ["999"]},
        "folds": 2,
        "copies": 1,
        "training": {"min_steps": 60},
        "intended_use": "<script>alert(2)</script> Synthetic visits.",
        "questions": {
            "temp": {"wording": "Température <b>now</b>", "unit": "<i>°C</i>"},
            "rdt": {"choices": {"pos": "Positive <u>+</u>", "neg": "Negative"}, "cost": 3},
        },
    }
    return plugdx.train(config, folder / "clinic")


@pytest.fixture(scope="session")
def clinic_site(clinic, tmp_path_factory):
    out = tmp_path_factory.mktemp("sites") / "clinic"
    arabic = out.with_name("ar.json")
    arabic.write_text('{"skip": "تخطي", "answers": "الإجابات ({count})"}', encoding="utf-8")
    return _export(clinic.folder, out, "title=</title><b>Fever</b>", f"words={arabic}")
