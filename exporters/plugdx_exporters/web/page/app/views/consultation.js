// MoDN: asks the most useful question, and shows what each answer makes of the labels.

import { suggest } from "../runtime/suggestion.js";
import { Bars } from "./bars.js";
import { button, element, fill } from "./elements.js";
import { questionForm } from "./question.js";
import { showVerdict, verdictBox } from "./verdict.js";
import { answerWording, columnWording } from "./wording.js";

const WORDS = {
  unsure: "Not sure",
  nothing: "Nothing to go on yet. The bars show what the model expects before any answer.",
  none: "Suggests none of these",
  one: "diagnosis",
  many: "diagnoses",
};

export function consultationView(model, main) {
  return new Consultation(model).open(main);
}

class Consultation {
  #model;
  #questions;
  #answers = new Map();
  #skipped = new Set();
  #ranked = [];
  #prediction;
  #turn = 0;

  #asking = element("section", { id: "question", class: "card", "aria-label": "Question" });
  #verdict = verdictBox();
  #bars;
  #given = element("section", { id: "answers", class: "card" });
  #open = element("details", { id: "open", class: "card" });

  constructor(model) {
    this.#model = model;
    this.#bars = new Bars(model);
    this.#questions = new Map(
      model.description.questions.flatMap((q) => q.columns.map((c) => [c, q])),
    );
  }

  open(main) {
    const attributes = { id: "assessment", class: "card", "aria-label": "Assessment" };
    const assessment = element("section", attributes, this.#verdict, this.#bars.element);
    fill(main, this.#asking, assessment, this.#given, this.#open);
    return this.#update();
  }

  #answer(column, cell) {
    this.#answers.set(column, cell);
    this.#skipped.delete(column);
    this.#update();
  }

  #retract(column) {
    this.#answers.delete(column);
    this.#update();
  }

  #skip(column) {
    this.#skipped.add(column);
    this.#ask();
  }

  /** Runs the model on the answers. If they change meanwhile, only the last run is shown. */
  async #update() {
    const [turn, record] = [++this.#turn, new Map(this.#answers)];
    this.#asking.ariaBusy = "true";
    const prediction = await this.#model.predict(record);
    const ranked = await suggest(this.#model, record);
    if (turn !== this.#turn) return;
    showVerdict(this.#verdict, this.#model, prediction, WORDS);
    this.#bars.show(prediction, this.#prediction);
    [this.#prediction, this.#ranked] = [prediction, ranked];
    this.#listAnswers();
    this.#ask();
    this.#asking.ariaBusy = "false";
  }

  /** Puts the chosen question, or else the best one that was not skipped. */
  #ask(chosen) {
    const column = chosen ?? this.#ranked.find((name) => !this.#skipped.has(name));
    fill(this.#asking, column === undefined ? this.#ending() : this.#form(column, chosen));
    this.#listOpen();
    // On a phone, a focused field raises a keyboard that would hide the bars as they move.
    const field = !matchMedia("(pointer: coarse)").matches && this.#asking.querySelector("#field");
    (field || this.#asking.querySelector("h2")).focus({ preventScroll: true });
    this.#asking.scrollIntoView({ block: "nearest" });
  }

  #form(column, chosen) {
    const given = this.#answers.get(column);
    const leave =
      given === undefined
        ? button({}, () => this.#skip(column), "Skip")
        : button({}, () => this.#ask(), "Cancel");
    const caption = given === undefined ? "Chosen question" : "Correct this answer";
    return questionForm({
      question: this.#questions.get(column),
      column,
      given,
      caption: chosen === undefined ? "Next question" : caption,
      others: leave,
      onAnswer: (cell) => this.#answer(column, cell),
    });
  }

  #ending() {
    const skipped = this.#skipped.size ? `, and ${this.#skipped.size} skipped` : "";
    return [
      element("h2", { tabindex: "-1" }, "No more questions"),
      element("p", { class: "muted" }, `${this.#answers.size} answered${skipped}.`),
    ];
  }

  #listAnswers() {
    const flagged = this.#prediction.flags.map(([, name]) => name);
    const rows = [...this.#answers].reverse().map(([column, cell]) => {
      const question = this.#questions.get(column);
      const wording = columnWording(question, column);
      const action = (name, act) =>
        button({ class: "quiet", "aria-label": `${name} ${wording}` }, act, name);
      return element(
        "li",
        { "data-question": column, class: flagged.includes(question.name) && "flagged" },
        element(
          "span",
          {},
          element("bdi", { class: "muted" }, wording),
          element("bdi", { class: "given" }, answerWording(question, cell)),
        ),
        action("Correct", () => this.#ask(column)),
        action("Retract", () => this.#retract(column)),
      );
    });
    this.#given.hidden = !rows.length;
    fill(
      this.#given,
      element("h2", { class: "caption" }, `Answers (${rows.length})`),
      element("ul", {}, rows),
    );
  }

  #listOpen() {
    const pick = (column) => {
      this.#open.open = false;
      this.#ask(column);
    };
    const rows = this.#ranked.map((column) => {
      const wording = element("bdi", {}, columnWording(this.#questions.get(column), column));
      const tag = this.#skipped.has(column) && element("span", { class: "muted" }, " (skipped)");
      return element(
        "li",
        { "data-question": column },
        button({ class: "quiet" }, () => pick(column), wording, tag),
      );
    });
    this.#open.hidden = !rows.length;
    fill(
      this.#open,
      element("summary", {}, `Choose another question (${rows.length})`),
      element("ul", {}, rows),
    );
  }
}
