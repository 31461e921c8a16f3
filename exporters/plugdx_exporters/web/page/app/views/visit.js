// What has been entered for one patient, and what the model makes of it.

import { suggest } from "../runtime/suggestion.js";
import { itemsByColumn } from "./items.js";

export class Visit {
  /** Column -> cell, in the order given. */
  answers = new Map();
  /** Column -> what was typed or ticked, and not yet given as the answer. */
  drafts = new Map();
  skipped = new Set();
  reference = "";
  time = new Date();
  /** What the model last said: its prediction, the one before, and the items left, best first. */
  prediction;
  before;
  unanswered = [];

  #model;
  #items;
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
    return this.#itemsOf(this.answers.keys());
  }

  get next() {
    return this.unanswered.find((item) => !this.skipped.has(item));
  }

  /** The required items that have no answer. */
  get missing() {
    return this.unanswered.filter((item) => item.question.required);
  }

  /** No cells at all retract the item's answer. */
  answer(item, cells) {
    for (const column of item.columns) this.answers.delete(column);
    for (const [column, cell] of cells) this.answers.set(column, cell);
    this.forgetDraft(item);
    this.skipped.delete(item);
  }

  skip(item) {
    this.skipped.add(item);
    this.forgetDraft(item);
  }

  forgetDraft(item) {
    for (const column of item.columns) this.drafts.delete(column);
  }

  /** Runs the model on the answers. False if they changed meanwhile, so that a later run counts. */
  async assess() {
    const [turn, record] = [++this.#turn, new Map(this.answers)];
    const prediction = await this.#model.predict(record);
    const ranked = await suggest(this.#model, record);
    if (turn !== this.#turn) return false;
    [this.before, this.prediction] = [this.prediction, prediction];
    this.unanswered = this.#itemsOf(ranked);
    this.time = new Date();
    return true;
  }

  #itemsOf(columns) {
    return [...new Set([...columns].map((column) => this.#items.get(column)))];
  }
}
