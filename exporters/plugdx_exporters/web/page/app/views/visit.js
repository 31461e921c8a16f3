// What has been entered for one patient, and what the model makes of it.

import { alerts, plan } from "../runtime/suggestion.js";
import { itemsByColumn } from "./items.js";

export class Visit {
  /** Column -> cell, in the order given. */
  answers = new Map();
  /** Column -> what was typed or ticked, and not yet given as the answer. */
  drafts = new Map();
  reference = "";
  time = new Date();

  // What the model last said.
  /** The answers that count: with those that are calculated, and without those set aside. */
  record = new Map();
  prediction;
  before;
  /** The probabilities before any answer. */
  prior;
  /** Whether no question is worth asking. */
  done = false;
  // Lists of items. Those that are unanswered apply now, and have the best first.
  unanswered = [];
  alerts = [];
  calculated = [];
  setAside = [];

  #model;
  #items;
  #skipped = new Set();
  #steered = false;
  #turn = 0;

  constructor(model) {
    this.#model = model;
    this.#items = itemsByColumn(model.description.questions);
  }

  get entered() {
    return this.answers.size > 0 || [...this.drafts.values()].some(Boolean);
  }

  /** Every item, in the order of the form. */
  get items() {
    return this.#itemsOf(this.#items.keys());
  }

  /** The items that have an answer, in the order given. */
  get answered() {
    return this.#itemsOf(this.record.keys());
  }

  get skipped() {
    return this.unanswered.filter((item) => this.#skipped.has(item));
  }

  get next() {
    return this.unanswered.find((item) => !this.#skipped.has(item));
  }

  /** Whether the model chose every question and when to stop, as in a certified consultation. */
  get byTheRule() {
    return !this.#steered && (this.done || !this.next);
  }

  /** The required items that have no answer. */
  get missing() {
    return this.unanswered.filter((item) => item.question.required);
  }

  /** No cells at all retract the item's answer. */
  answer(item, cells) {
    const correctsLast = item.columns.includes([...this.answers.keys()].at(-1));
    this.#steered ||= !correctsLast && (this.done || item !== this.next);
    for (const column of item.columns) this.answers.delete(column);
    for (const [column, cell] of cells) this.answers.set(column, cell);
    this.forgetDraft(item);
    this.#skipped.delete(item);
  }

  skip(item) {
    this.#skipped.add(item);
    this.forgetDraft(item);
  }

  forgetDraft(item) {
    for (const column of item.columns) this.drafts.delete(column);
  }

  /** Runs the model on the answers. False if they changed meanwhile, so that a later run counts. */
  async assess() {
    const [turn, answers] = [++this.#turn, new Map(this.answers)];
    const { record, calculated, offered, waiting } = this.#model.coder.branching.follow(answers);
    const mayApply = (column) =>
      !record.has(column) && (offered.has(column) || waiting.has(column));
    const prediction = await this.#model.predict(record);
    const skipped = [...this.#skipped].flatMap((item) => item.columns);
    const { questions, done } = await plan(this.#model, record, new Set(skipped));
    if (turn !== this.#turn) return false;
    [this.before, this.prediction] = [this.prediction, prediction];
    this.prior ??= prediction.probabilities;
    this.record = record;
    this.done = done;
    this.unanswered = this.#itemsOf([...questions, ...skipped.filter(mayApply)]);
    this.calculated = this.#itemsOf(calculated);
    this.setAside = this.#itemsOf([...answers.keys()].filter((column) => !record.has(column)));
    this.alerts = this.#itemsOf(alerts(this.#model, record).map(([column]) => column));
    this.time = new Date();
    return true;
  }

  #itemsOf(columns) {
    return [...new Set([...columns].map((column) => this.#items.get(column)))];
  }
}
