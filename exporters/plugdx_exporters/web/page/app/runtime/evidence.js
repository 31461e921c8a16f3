// The spans of a note that drove each assigned label: a port of plugdx_runtime/_evidence.py.
//
// A span is { column, start, end }, in UTF-16 units. A word is the list of its occurrences.

import { filledColumns } from "./coding.js";
import { TOKEN, isWord, normal } from "./text.js";

const BLANK = " \ufffd "; // keeps a word's neighbours from becoming a pair
const WORDS = 8; // the most distinct words given for one label
const LEAST_SHARE = 0.2; // of the weight of a label's strongest span
const LEAST_WEIGHT = 1e-3; // less is rounding
const TRIALS = 256; // more words than this are first tried in as many groups

/** A Map from each assigned label's place to its spans, strongest first. `signal` can abort it. */
export async function evidence(model, record, prediction, signal) {
  const found = new Map();
  const labels = [...model.labels.keys()].filter((label) => prediction.assigned[label]);
  if (!labels.length) return found;
  const probe = new Probe(model, record, signal);
  const whole = prediction.probabilities.map(logOdds);
  const fallsIn = (trials, label) => trials.map((trial) => whole[label] - logOdds(trial[label]));
  let words = probe.words;
  if (words.length > TRIALS) {
    const groups = Array.from({ length: TRIALS }, (_, start) =>
      words.filter((_, i) => i % TRIALS === start),
    );
    const trials = await probe.without(groups, (group) => group.flat());
    const kept = new Set(labels.flatMap((label) => strongest(fallsIn(trials, label))));
    words = groups.filter((_, index) => kept.has(index)).flat();
  }
  const trials = await probe.without(words, (word) => word);
  for (const label of labels) {
    let spans = await occurrences(probe, words, fallsIn(trials, label), whole[label], label);
    if (!spans.length) spans = await alone(probe, label);
    const least = LEAST_SHARE * Math.max(...spans.map((span) => span.weight));
    found.set(label, probe.phrases(spans.filter((span) => span.weight >= least)));
  }
  return found;
}

function strongest(weights) {
  return [...weights.keys()].sort((a, b) => weights[b] - weights[a]).slice(0, WORDS);
}

/** Each occurrence is weighed with the word's others blanked. */
async function occurrences(probe, words, falls, whole, label) {
  const least = Math.max(LEAST_SHARE * Math.max(0, ...falls), LEAST_WEIGHT);
  const spans = [];
  for (const index of strongest(falls).filter((index) => falls[index] >= least)) {
    const word = words[index];
    let weights = [falls[index]];
    if (word.length > 1) {
      const others = (span) => word.filter((other) => other !== span);
      const trials = await probe.without(word.slice(0, TRIALS), others);
      weights = trials.map((trial) => logOdds(trial[label]) - (whole - falls[index]));
    }
    spans.push(...weights.map((weight, i) => ({ ...word[i], weight })));
  }
  return spans.filter((span) => span.weight > LEAST_WEIGHT);
}

/** For a label so certain that no one word is missed: what each word says by itself. */
async function alone(probe, label) {
  const others = (word) => probe.words.filter((other) => other !== word).flat();
  const [none, ...trials] = await probe.without([null, ...probe.words], others);
  const gains = trials.map((trial) => logOdds(trial[label]) - logOdds(none[label]));
  return strongest(gains)
    .filter((index) => gains[index] > LEAST_WEIGHT)
    .flatMap((index) => probe.words[index].map((span) => ({ ...span, weight: gains[index] })));
}

/** One record, and its probabilities as spans are blanked. */
class Probe {
  #model;
  #record;
  #signal;
  #columns;

  constructor(model, record, signal) {
    [this.#model, this.#record, this.#signal] = [model, record, signal];
    const texts = model.description.questions.filter((question) => question.kind === "text");
    this.#columns = texts.flatMap((question) => filledColumns(question, record));
    const words = new Map();
    for (const column of this.#columns) {
      for (const { 0: token, index: start } of record.get(column).matchAll(TOKEN)) {
        if (!isWord(token)) continue;
        if (!words.has(normal(token))) words.set(normal(token), []);
        words.get(normal(token)).push({ column, start, end: start + token.length });
      }
    }
    this.words = [...words.values()];
  }

  /** For each of `trials`, the probabilities with `spansOf(trial)` blanked. */
  without(trials, spansOf) {
    return this.#model.score(this.#coded(trials, spansOf));
  }

  *#coded(trials, spansOf) {
    for (const trial of trials) {
      this.#signal?.throwIfAborted();
      const [record, spans] = [new Map(this.#record), spansOf(trial)];
      for (const column of this.#columns) {
        const own = within(spans, column);
        const between = (_, i) => record.get(column).slice(own[i - 1]?.end ?? 0, own[i]?.start);
        record.set(column, Array.from({ length: own.length + 1 }, between).join(BLANK));
      }
      yield this.#model.coder.code(record);
    }
  }

  /** Neighbouring words make one span, with the weight of the strongest. */
  phrases(spans) {
    const found = [];
    for (const column of this.#columns) {
      const note = this.#record.get(column);
      for (let { start, end, weight } of within(spans, column)) {
        const last = found.at(-1);
        if (last?.column === column && /^[ -]*$/.test(note.slice(last.end, start))) {
          [start, weight] = [found.pop().start, Math.max(weight, last.weight)];
        }
        found.push({ column, start, end, text: note.slice(start, end), weight });
      }
    }
    return found.sort((one, other) => other.weight - one.weight);
  }
}

/** One column's spans, in the order of its text. */
export function within(spans, column) {
  return spans
    .filter((span) => span.column === column)
    .sort((one, other) => one.start - other.start);
}

function logOdds(probability) {
  const p = Math.min(Math.max(probability, 1e-6), 1 - 1e-6); // float32 says little beyond
  return Math.log(p / (1 - p));
}
