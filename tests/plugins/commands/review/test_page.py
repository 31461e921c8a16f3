"""The review page, in a real Chromium."""

import http.client
import json
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from plugdx._records.codes import read_codes
from plugdx_plugins.commands._loopback import LoopbackServer
from plugdx_plugins.commands.review.server import PrivateServer
from plugdx_plugins.commands.review.session import PAGE

THREE = "There is lobar pneumonia. There is pleural effusion. There is femoral fracture."
NOTE = f"🙂 <img src=x onerror=alert(1)> {THREE} Sarcoptes mites seen."
ONE = pd.DataFrame({"id": ["a"], "text": NOTE})
SELECT = """(words) => {
    const walker = document.createTreeWalker(document.querySelector("#note p"), 4);
    while (walker.nextNode()) {
        const node = walker.currentNode, start = node.data.indexOf(words);
        if (start < 0) continue;
        getSelection().setBaseAndExtent(node, start, node, start + words.length);
        return new Promise((done) => document.addEventListener("selectionchange", () => done()));
    }
}"""


class Tab:
    def __init__(self, page):
        self.page, self.faults = page, []
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", lambda dialog: self.faults.append(dialog) or dialog.dismiss())

    def open(self, address, coder="Ana"):
        self.page.goto(address)
        self.press().page.fill("#coder-name", coder)
        return self.press("Enter")

    def press(self, *keys):
        """As fast as they can be typed."""
        for key in keys:
            self.page.keyboard.press(key)
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0, timeout=60_000)
        return self

    def codes(self, state):
        rows = self.page.locator(f"#codes [data-state={state}]")
        return rows.evaluate_all("(rows) => rows.map((row) => row.dataset.label)")

    def __getitem__(self, selector):
        return self.page.inner_text(selector)


@pytest.fixture(scope="module")
def tabs():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, names)))
        context = playwright.chromium.launch(executable_path=path).new_context()
        both = Tab(context.new_page()), Tab(context.new_page())
        yield both
        context.browser.close()
    assert not any(tab.faults for tab in both)


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def serving(review):
    @contextmanager
    def served(notes, **options):
        with (
            review(notes, **options) as session,
            running(PrivateServer(PAGE, 0, session.calls)) as server,
        ):
            yield server

    return served


def test_keys_search_and_marks_make_a_training_row(serving, tabs, reviewed, tmp_path):
    (listed := tmp_path / "codes.csv").write_text("label,name\nB86,Scabies <b>infestación</b>\n")
    with serving(ONE, codes=read_codes(listed)) as server:
        tab = tabs[0].open(server.address)
        assert tab["#note"] == NOTE
        [sure], (first, second) = tab.codes("accepted"), tab.codes("open")[:2]
        assert first in " ".join(tab.page.locator("mark.chosen").all_inner_texts())
        assert "Accept or reject" in tab.press("Enter")["#message"]
        tab.press("a", "r", "/", *"infestacion")
        assert tab["#found"] == "B86 Scabies <b>infestación</b>"
        tab.press("Enter").page.evaluate(SELECT, "Sarcoptes")
        assert tab.press("m")["mark.own"] == "Sarcoptes"
        assert "holds 1 reviewed records" in tab.press("Enter")["#done"]
        row = reviewed().loc["a"]
        assert (row.text, {*row.labels.split("|")}) == (NOTE, {sure, first, "B86"})
        assert (row.plugdx_rejected, row.plugdx_automatic) == (second, sure)
        assert json.loads(row.coded_spans) == [
            {"label": "B86", "text": "Sarcoptes", "column": "text", "start": NOTE.index("Sarc")}
        ]
        tab.press("b").page.click("[aria-label='reject B86']")
        tab.press()
        row = reviewed().loc["a"]
        assert ("B86" in row.labels, row.coded_spans) == (False, "")


def test_words_are_marked_by_keyboard_where_they_stand(serving, tabs, reviewed):
    text = f"🙂 A vein. {THREE}\r\n" + "Nothing new.\n" * 80 + "The deep vein is blocked."
    with serving(pd.DataFrame({"id": ["a"], "text": text})) as server:
        tab = tabs[0].open(server.address)
        tab.press("f", *"vei", "ArrowDown", "Enter", "Shift+ArrowLeft", "ArrowDown")
        assert "“deep vein”" in tab["#selection"]  # choosing another code has kept it
        expect(tab.page.locator("#name")).to_be_in_viewport()
        label = tab.page.get_attribute("#codes [aria-current=true]", "data-label")
        tab.press("m", "ArrowRight", "ArrowRight", "m", "a", "a", "Enter").press("b")
        assert "".join(tab.page.locator("mark.own").all_inner_texts()) == "deep vein"
    marks = json.loads(reviewed().coded_spans["a"])
    assert [(x["label"], x["text"], x["start"]) for x in marks] == [
        (label, "deep vein", text.index("deep")),
        (label, "vein", text.rindex("vein")),
    ]


def test_keys_typed_during_a_slow_search_do_not_cancel_the_code(serving, tabs):
    with serving(ONE) as server:
        tab = tabs[0].open(server.address)
        with server.turn:  # no call is answered until all the keys are down
            for key in ("/", *"otit", "Enter", "x", "/", *"effus", "Enter"):
                tab.page.keyboard.press(key)
        assert {"otitis", "effusion"} <= {*tab.press().codes("accepted")}


def test_two_coders_share_a_day_and_a_closed_page_gives_up_its_note(serving, tabs, reviewed):
    with serving(pd.DataFrame({"id": [*"ab"], "text": THREE})) as server:
        ana, ben = tabs[0].open(server.address), tabs[1].open(server.address, "Ben")
        assert (ana["#name"], ben["#name"]) == ("Note a", "Note b")
        assert ana["#promise"].startswith("At least 90%")
        assert "Other coders have" in ana.press("a", "a", "Enter")["#done"]
        assert "no earlier note" in ben.press("b")["#message"]
        ben.page.goto("about:blank")
        expect(ana.page.locator("#name")).to_have_text("Note b", timeout=30_000)
        ana.press("u")
    assert reviewed("final.csv").plugdx_status.tolist() == ["reviewed", "unreadable"]


def test_a_killed_review_resumes_in_the_middle_of_its_note(coder, serving, tabs, out, reviewed):
    notes = pd.DataFrame({"id": [*"abc"], "text": [f"{THREE} Day {day}." for day in range(3)]})
    notes.to_csv(data := out.with_name("notes.csv"), index=False)
    command = ["review", coder.folder, data, "--out", out, "--port=0", "--audit=0"]
    with subprocess.Popen(
        [sys.executable, "-m", "plugdx", *command], stdout=subprocess.PIPE, text=True
    ) as program:
        try:
            assert program.stdout.readline().startswith("3 notes to review")
            tab = tabs[0].open(re.search(r"http\S+", program.stdout.readline())[0])
            tab.press("a", "a", "Enter").press("s").press("r")
            begun, rejected = tab["#name"], tab.codes("rejected")
        finally:
            program.kill()
    assert "not saved" in tab.press("r")["#message"]
    assert len(rejected) == 1
    with serving(data) as server:
        tab.open(server.address)
        assert (tab["#name"], tab.codes("rejected")) == (begun, rejected)
        assert tab["#progress"] == "1 of 3 notes done"
    assert len(reviewed()) == 1


def test_a_second_tab_cannot_overwrite_the_first(serving, tabs, reviewed):
    with serving(ONE) as server:
        first, second = (tab.open(server.address) for tab in tabs)
        rejected = first.press("r", "r").codes("rejected")
        assert "changed in another tab" in second.press("a")["#message"]
        assert second.codes("rejected") == rejected
        first.press("Enter")
        assert {*reviewed().plugdx_rejected["a"].split("|")} == {*rejected}


def test_a_page_of_another_origin_can_neither_read_nor_write(serving, tabs, out, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "index.html").write_text("<title>Another site</title>")
    with serving(ONE) as server, running(LoopbackServer(elsewhere, 0)) as other:
        note = server.calls["next"](coder="Ana")["note"]
        decision = {"coder": "Ana", "key": note["key"], "version": note["version"], "decisions": {}}
        tabs[1].page.goto(other.address)
        read = tabs[1].page.evaluate(
            """async ([address, decision]) => {
                const url = new URL(address), key = { "X-Key": url.searchParams.get("key") };
                const read = [];
                for (const [call, body] of [["next", "{}"], ["decide", decision]])
                    for (const how of [{}, { mode: "no-cors" }, { headers: key }]) {
                        const sent = fetch(new URL(call, url), { method: "POST", body, ...how });
                        read.push(await sent.then((reply) => reply.text(), () => ""));
                    }
                const frame = Object.assign(document.createElement("iframe"), { src: address });
                await new Promise((done) => (document.body.appendChild(frame).onload = done));
                return read;
            }""",
            [server.address, json.dumps(decision)],
        )
        assert read == [""] * 6
        assert tabs[1].page.frames[1].locator("#note").count() == 0
        assert not [*tmp_path.glob(f"{out.name}*")]

        def status(**headers):
            connection = http.client.HTTPConnection(*server.server_address)
            connection.request("POST", "/decide", json.dumps(decision), headers)
            with connection.getresponse() as reply:
                connection.close()
                return reply.status

        key = {"X-Key": server.key}
        assert status() == status(**key, Origin=other.address.rstrip("/")) == 403
        assert status(**key, Host="clinic.example") == 403
        assert status(**key) == 200
        assert [*tmp_path.glob(f"{out.name}*")]
