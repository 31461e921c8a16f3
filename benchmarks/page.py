"""The web page in Chromium: how consultations end, and how long a long note takes."""

import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from _data import load_table
from _notes import Corpus
from _sections import run
from _timing import PLUGDX, command
from playwright.sync_api import Page, sync_playwright

import plugdx
from plugdx_plugins.commands._loopback import LoopbackServer

WORDS = 2000
ENDINGS = """async (records) => {
  const load = (name) => import(new URL(`${name}.js`, document.querySelector("script").src));
  const model = await (await load("model")).openModel();
  const { consultationVerdict } = await load("views/verdict");
  const predict = async (record) =>
    model.read((await model.runtime.predict([record], { gaps: model.description.gaps }))[0]);
  const prior = (await predict({})).probabilities;
  const progress = { ended: true, missing: [], unchecked: [], prior };
  const endings = [];
  for (const record of records) {
    const verdict = consultationVerdict(model, await predict(record), progress);
    const groups = [...(verdict.groups ?? [])];
    endings.push([verdict.heading.split(":")[0], verdict.state, Object.fromEntries(groups)]);
  }
  return endings;
}"""


@contextmanager
def opened(folder: Path) -> Iterator[Page]:
    site = folder.with_name(f"{folder.name}-site")
    command(PLUGDX, "export", folder, "--format=web", f"--out={site}")()
    with LoopbackServer(site, 0) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(service_workers="block")
        page.set_default_timeout(300_000)
        page.goto(server.address)
        page.wait_for_selector("main[aria-busy=false]")
        yield page
        server.shutdown()


def endings(data: Path, scratch: Path) -> Iterator[str | list[object]]:
    """How the page ends for e-POCT's held-out children, when all that is known is answered."""
    table = load_table(data, "epoct")
    train, test = next(table.folds())
    model = plugdx.train(table.config(train, scratch), scratch / "epoct")
    buttons = {
        q["name"]: test[q["name"]].map({float(x): x for x in q["categories"]})
        for q in model.manifest["schema"]["questions"]
        if q["categories"]
    }
    rows = test[table.questions].assign(**buttons).iterrows()
    records = [row.dropna().astype(str).to_dict() for _, row in rows]
    with opened(model.folder) as page:
        headings, states, groups = zip(*page.evaluate(ENDINGS, records), strict=True)
    yield ["Heading", f"Share of {len(test):,} children"]
    for heading, count in Counter(headings).most_common():
        yield [heading, f"{count / len(test):.1%}"]
    yield f"Amber, for a clinician to confirm or decide: {states.count('person') / len(test):.1%}"
    yield ["Shown as", "Diagnoses for each child", "Of those, present"]
    truth = test[list(model.labels)].to_numpy()
    for key in ("likely", "open", "ruled_out"):
        shown = np.concatenate([row[g.get(key, [])] for row, g in zip(truth, groups, strict=True)])
        yield [key, f"{len(shown) / len(test):.1f}", f"{np.nanmean(shown):.1%}"]


def long_note(data: Path, scratch: Path) -> Iterator[list[object]]:
    """Seconds from pasting 2,000 words of CodiEsp, with the page's pause of 0.3."""
    corpus = Corpus.read(data / "codiesp_en")
    model = plugdx.train(corpus.config(), scratch / "codiesp")
    note = " ".join(" ".join(corpus.splits["test"].text).split()[:WORDS])
    yield ["Until", "Seconds"]
    with opened(model.folder) as page:
        start = time.perf_counter()
        page.fill("textarea", note)
        for name, selector in (("Codes", "#bars li"), ("Evidence", "#evidence mark")):
            page.wait_for_selector(selector)
            yield [name, f"{time.perf_counter() - start:.1f}"]


if __name__ == "__main__":
    run(endings, timed=[long_note])
