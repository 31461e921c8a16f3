// DeepTag: codes a note as it is pasted, and marks the words behind each code.

import { spell } from "../runtime/cells.js";
import { evidence, within } from "../runtime/evidence.js";
import { Bars } from "./bars.js";
import { PRIVATE, button, element, fill } from "./elements.js";
import { showVerdict, verdictBox } from "./verdict.js";
import { columnWording, labelWording } from "./wording.js";

const PAUSE_MS = 300;
const MOST_QUOTED = 3;
const WORDS = {
  unsure: "Needs review",
  nothing: "The model knows no word of this note.",
  none: "Suggests no code",
  one: "code",
  many: "codes",
};

export function noteView(model, main) {
  new Note(model).open(main);
}

class Note {
  #model;
  #fields = new Map();
  #work = new AbortController();
  #assessment = element("section", { id: "assessment", class: "card", "aria-label": "Codes" });
  #evidence = element("section", { id: "evidence", class: "card", "aria-label": "Evidence" });
  #verdict = verdictBox();
  #result = element("div");

  constructor(model) {
    this.#model = model;
  }

  open(main) {
    const columns = this.#model.description.questions.flatMap((q) => q.columns.map((c) => [q, c]));
    const labels = columns.map(([question, column]) => {
      const rows = columns.length > 1 ? "4" : "8";
      const field = element("textarea", {
        ...PRIVATE,
        rows,
        dir: "auto",
        input: () => this.#edited(),
      });
      this.#fields.set(column, field);
      const wording =
        columns.length > 1 || question.wording ? columnWording(question, column) : "Note";
      return element("label", {}, element("span", { class: "caption" }, wording), field);
    });
    fill(this.#assessment, this.#verdict, this.#result);
    fill(
      main,
      element("section", { id: "note", class: "card" }, labels),
      this.#assessment,
      this.#evidence,
    );
    this.#edited();
    labels[0].control.focus();
  }

  /** The old codes go at once, so that they never stand beside a note that they are not for. */
  #edited() {
    this.#work.abort();
    const { signal } = (this.#work = new AbortController());
    const record = new Map([...this.#fields].map(([column, field]) => [column, field.value]));
    const written = [...record.values()].some(spell);
    this.#evidence.hidden = true;
    this.#assessment.ariaBusy = String(written);
    delete this.#verdict.dataset.state;
    fill(this.#verdict);
    fill(
      this.#result,
      element("p", { class: "muted" }, written ? "Reading…" : "Paste a note to see its codes."),
    );
    if (!written) return;
    const code = () =>
      this.#code(record, signal).catch((error) => {
        if (error !== signal.reason) throw error;
      });
    setTimeout(() => signal.aborted || code(), PAUSE_MS);
  }

  async #code(record, signal) {
    const prediction = await this.#model.predict(record);
    signal.throwIfAborted();
    const bars = new Bars(this.#model);
    showVerdict(this.#verdict, this.#model, prediction, WORDS);
    fill(this.#result, prediction.usable && bars.element);
    bars.show(prediction);
    this.#assessment.ariaBusy = "false";
    if (!prediction.usable || !prediction.assigned.includes(true)) return;
    this.#evidence.hidden = false;
    this.#evidence.ariaBusy = "true";
    fill(this.#evidence, element("p", { class: "muted" }, "Looking for the evidence…"));
    const found = await evidence(this.#model, record, prediction, signal);
    signal.throwIfAborted();
    this.#showEvidence(record, found, bars);
    this.#evidence.ariaBusy = "false";
  }

  /** Under each code stand its words, as a button that marks those alone in the note. */
  #showEvidence(record, found, bars) {
    const buttons = new Map();
    let chosen = null;
    const choose = (label) => {
      chosen = label === chosen ? null : label;
      for (const [other, pressed] of buttons) pressed.ariaPressed = String(other === chosen);
      this.#mark(record, chosen === null ? found : new Map([[chosen, found.get(chosen)]]));
    };
    for (const [label, spans] of found) {
      const quotes = [...new Set(spans.map((span) => `“${span.text}”`))].slice(0, MOST_QUOTED);
      if (!quotes.length) continue;
      const pick = () => {
        choose(label);
        this.#evidence.querySelector("mark").scrollIntoView({ block: "nearest" });
      };
      buttons.set(label, button({ class: "quiet quotes", dir: "auto" }, pick, quotes.join(" ")));
      bars.annotate(label, buttons.get(label));
    }
    choose(null);
  }

  #mark(record, found) {
    const names = [...found.keys()].map((label) => labelWording(this.#model, label));
    const spans = [...found.values()].flat();
    const notes = [...record].filter(([, note]) => spell(note));
    fill(
      this.#evidence,
      element("p", { class: "caption" }, "Evidence"),
      element("h3", { dir: "auto" }, names.length > 1 ? `For all ${names.length} codes` : names[0]),
      element(
        "p",
        { class: "muted" },
        spans.length ? "The words that the model leaned on most." : "No word stands out.",
      ),
      notes.map(([column, note]) =>
        element("p", { class: "marked", dir: "auto" }, marked(note, within(spans, column))),
      ),
    );
  }
}

/** A note's text with its spans marked. Those of different labels may overlap. */
function marked(note, spans) {
  const parts = [];
  let done = 0;
  for (const { start, end } of spans) {
    if (end <= done) continue;
    parts.push(
      note.slice(done, start),
      element("mark", {}, note.slice(Math.max(start, done), end)),
    );
    done = end;
  }
  return [...parts, note.slice(done)];
}
