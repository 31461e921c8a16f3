// MoDN: asks the most useful question, and shows what each answer makes of the labels.

import { Bars } from "./bars.js";
import { button, element, fill } from "./elements.js";
import { csvRow, fhirResponse } from "./formats.js";
import { keepingCard } from "./keeping.js";
import { answersCard, openCard } from "./lists.js";
import { questionForm } from "./question.js";
import { consultationVerdict, showAlerts, showVerdict, verdictBox } from "./verdict.js";
import { Visit } from "./visit.js";
import { itemAnswerWording, itemWording } from "./wording.js";
import { say } from "./words.js";

export class Consultation {
  #model;
  #visit;
  #onEntry;
  #chosen = null; // an item from the list, to put before the model's own choice
  #correcting = null;
  #stops = null; // true or false once the user has overruled the model on when to stop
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
      alerts: element("section", { id: "alerts", class: "card wide", role: "alert", hidden: "" }),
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
      parts.alerts,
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
    const { answered, items, skipped, prediction, reference, time } = visit;
    return {
      model: this.#model,
      prediction,
      reference,
      time,
      unfinished: !this.#ended,
      verdict: this.#verdict(),
      alerts: this.#worded(visit.alerts),
      answers: this.#worded(items.filter((item) => answered.includes(item))),
      skipped: skipped.map(itemWording),
    };
  }

  #worded(items) {
    return items.map((item) => [itemWording(item), itemAnswerWording(item, this.#visit.record)]);
  }

  get #ended() {
    const { next, done } = this.#visit;
    return !this.#chosen && (!next || (this.#stops ?? done));
  }

  #verdict() {
    const { prediction, missing, byTheRule, prior } = this.#visit;
    const progress = { ended: this.#ended, missing: missing.map(itemWording), byTheRule, prior };
    return consultationVerdict(this.#model, prediction, progress);
  }

  #answer(item, cells) {
    this.#visit.answer(item, cells);
    this.#onEntry();
    this.#leave(item);
  }

  #leave(item) {
    if (this.#chosen === item) this.#chosen = null;
    if (this.#correcting === item) this.#correcting = null;
    this.#assess();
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
    const { alerts, question, verdict, bars, keeping, answers, open } = this.#parts;
    const { prediction, before, next } = this.#visit;
    const judged = this.#verdict();
    const signs = this.#worded(this.#visit.alerts);
    // A screen reader would read out an unchanged alert again.
    const changed = alerts.dataset.signs !== String(signs);
    if (changed) showAlerts(alerts, signs).dataset.signs = signs;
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
    if (changed) alerts.scrollIntoView({ block: "nearest" });
  }

  #form(item) {
    const visit = this.#visit;
    const leaving = (key, action, attributes = {}) => {
      const leave = () => {
        action();
        this.#leave(item);
      };
      return button({ id: key, ...attributes }, leave, say(key));
    };
    const finish = () => (this.#stops = true);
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
      given: new Map([...visit.record, ...visit.drafts]),
      caption: say(caption),
      others,
      onAnswer: (cells) => this.#answer(item, cells),
      onDraft: (cells) => cells.forEach((cell, column) => visit.drafts.set(column, cell)),
    });
  }

  #ending() {
    const { answered, skipped, next, done } = this.#visit;
    const resume = () => {
      this.#stops = false;
      this.#show();
    };
    const counts = { answered: answered.length, skipped: skipped.length };
    const reason = !next ? "no_more_questions" : done ? "enough_asked" : "finished";
    return [
      element("h2", { tabindex: "-1" }, say(reason)),
      reason === "enough_asked" && element("p", { class: "muted" }, say("enough_asked_why")),
      element("p", { class: "muted" }, say("counts", counts)),
      next && element("div", { class: "actions" }, button({ id: "resume" }, resume, say("resume"))),
    ];
  }
}
