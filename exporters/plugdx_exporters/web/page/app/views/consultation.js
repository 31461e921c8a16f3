// MoDN: asks the most useful question, and shows what each answer makes of the labels.

import { Bars } from "./bars.js";
import { button, element, fill } from "./elements.js";
import { csvRow, fhirResponse } from "./formats.js";
import { keepingCard } from "./keeping.js";
import { answersCard, openCard } from "./lists.js";
import { questionForm } from "./question.js";
import { consultationVerdict, showVerdict, verdictBox } from "./verdict.js";
import { Visit } from "./visit.js";
import { itemAnswerWording, itemWording } from "./wording.js";
import { say } from "./words.js";

export class Consultation {
  #model;
  #visit;
  #onEntry;
  #chosen = null; // an item from the list, to put before the model's own choice
  #correcting = null;
  #finished = false;
  #parts;

  constructor(model, onEntry) {
    [this.#model, this.#visit, this.#onEntry] = [model, new Visit(model), onEntry];
  }

  get entered() {
    return this.#visit.entered;
  }

  draw(main) {
    const visit = this.#visit;
    const card = (id, ...children) =>
      element("section", { id, class: "card", "aria-label": say(id) }, children);
    const parts = (this.#parts = {
      question: card("question"),
      verdict: verdictBox(),
      bars: new Bars(this.#model),
      keeping: keepingCard(visit, () => this.summary(), {
        save_row: (summary) => csvRow(summary, visit),
        save_fhir: (summary) => fhirResponse(summary, visit),
      }),
      answers: answersCard(visit, {
        onCorrect: (item) => {
          this.#correcting = item;
          this.#show();
        },
        onRetract: (item) => this.#answer(item, new Map()),
      }),
      open: openCard(visit, (item) => {
        [this.#chosen, this.#correcting] = [item, null];
        this.#show();
      }),
    });
    const assessment = card("assessment", parts.verdict, parts.bars.element);
    parts.keeping.hidden = parts.answers.element.hidden = true;
    fill(
      main,
      parts.question,
      assessment,
      parts.keeping,
      parts.answers.element,
      parts.open.element,
    );
    return visit.prediction ? this.#show() : this.#assess();
  }

  close() {}

  summary() {
    const visit = this.#visit;
    const { answered, items, answers, skipped, prediction, reference, time } = visit;
    const wording = (item) => [itemWording(item), itemAnswerWording(item, answers)];
    return {
      model: this.#model,
      prediction,
      reference,
      time,
      unfinished: !this.#ended,
      verdict: this.#verdict(),
      answers: items.filter((item) => answered.includes(item)).map(wording),
      skipped: items.filter((item) => skipped.has(item)).map(itemWording),
    };
  }

  get #ended() {
    return !this.#chosen && (this.#finished || !this.#visit.next);
  }

  #verdict() {
    const { prediction, missing } = this.#visit;
    const progress = { ended: this.#ended, missing: missing.map(itemWording) };
    return consultationVerdict(this.#model, prediction, progress);
  }

  #answer(item, cells) {
    this.#visit.answer(item, cells);
    this.#onEntry();
    this.#leave(item);
    this.#assess();
  }

  #leave(item) {
    if (this.#chosen === item) this.#chosen = null;
    if (this.#correcting === item) this.#correcting = null;
  }

  /** Until the model has run, the old question takes no second answer and nothing can be kept. */
  async #assess() {
    const wait = (waiting) => {
      this.#parts.question.ariaBusy = String(waiting);
      this.#parts.question.inert = this.#parts.keeping.inert = waiting;
    };
    wait(true);
    if (!(await this.#visit.assess())) return;
    wait(false);
    this.#show();
  }

  #show() {
    const { question, verdict, bars, keeping, answers, open } = this.#parts;
    const { prediction, before, next } = this.#visit;
    const judged = this.#verdict();
    showVerdict(verdict, judged);
    bars.show(prediction, { groups: judged.groups, before: this.#ended ? null : before });
    answers.show();
    open.show();
    keeping.hidden = !this.#ended || !this.#visit.answers.size;
    const item = this.#correcting ?? this.#chosen ?? (this.#ended ? null : next);
    fill(question, item ? this.#form(item) : this.#ending());
    // On a phone, a focused field raises a keyboard that would hide the bars as they move.
    const field = !matchMedia("(pointer: coarse)").matches && question.querySelector("#field");
    (field || question.querySelector("h2")).focus({ preventScroll: true });
    question.scrollIntoView({ block: "nearest" });
  }

  #form(item) {
    const visit = this.#visit;
    const leaving = (key, action, attributes = {}) => {
      const leave = () => {
        action();
        this.#leave(item);
        this.#show();
      };
      return button({ id: key, ...attributes }, leave, say(key));
    };
    const finish = () => (this.#finished = true);
    const others =
      item === this.#correcting
        ? [leaving("cancel", () => visit.forgetDraft(item))]
        : [
            leaving("skip", () => visit.skip(item)),
            visit.answers.size > 0 && leaving("finish", finish, { class: "quiet" }),
          ];
    let caption = item.question.required ? "required_question" : "next_question";
    if (item === this.#chosen) caption = "chosen_question";
    if (item === this.#correcting) caption = "correcting";
    return questionForm({
      item,
      given: new Map([...visit.answers, ...visit.drafts]),
      caption: say(caption),
      others,
      onAnswer: (cells) => this.#answer(item, cells),
      onDraft: (cells) => cells.forEach((cell, column) => visit.drafts.set(column, cell)),
    });
  }

  #ending() {
    const { answered, skipped, next } = this.#visit;
    const resume = () => {
      this.#finished = false;
      this.#show();
    };
    const counts = { answered: answered.length, skipped: skipped.size };
    return [
      element("h2", { tabindex: "-1" }, say(next ? "finished" : "no_more_questions")),
      element("p", { class: "muted" }, say("counts", counts)),
      next && element("div", { class: "actions" }, button({ id: "resume" }, resume, say("resume"))),
    ];
  }
}
