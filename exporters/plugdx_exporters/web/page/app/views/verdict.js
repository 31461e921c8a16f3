// What a prediction comes to, and how far it can be leaned on.
//
// A verdict is { state, heading, lines, warnings, promise, groups }. Its state is "person" whenever
// Python abstains or flags, "clear" if no label is in doubt, and otherwise "open".

import { element, fill } from "./elements.js";
import { promiseWording } from "./promise.js";
import { ranked, standing } from "./standing.js";
import { flagWording, labelWording } from "./wording.js";
import { listed, percent, say } from "./words.js";

const MOST_NAMED = 4;

/** `missing` are the wordings of required questions that have no answer. */
export function consultationVerdict(model, prediction, { ended, missing }) {
  const warnings = prediction.flags.map((flag) => flagWording(model, flag));
  if (ended && missing.length) warnings.push(say("required_missing", { names: listed(missing) }));
  if (warnings.length) {
    return { state: "person", heading: say("clinician"), lines: [say("undecided")], warnings };
  }
  if (!prediction.usable) {
    return { state: "open", heading: say("nothing_yet"), lines: [say("nothing_yet_bars")] };
  }
  const groups = standing(model, prediction);
  const [likely, open] = [...groups.values()].map((labels) => named(model, labels));
  if (!ended)
    return { state: "open", heading: say("likeliest_so_far", likeliest(model, prediction)) };
  const leaning = named(
    model,
    groups.get("open").filter((label) => prediction.assigned[label]),
  );
  let heading = say(open ? "none_likely" : "none_of_the_diagnoses");
  if (leaning) heading = say("leaning_names", { names: leaning });
  if (likely) heading = say("likely_names", { names: likely });
  return {
    state: prediction.abstain ? "person" : open ? "open" : "clear",
    heading,
    lines: [
      open && say("open_names", { names: open }),
      prediction.abstain && say("over_cutoff_consultation"),
      !likely && say("other_causes"),
    ],
    promise: promiseWording(model, prediction),
    groups,
  };
}

export function noteVerdict(model, prediction) {
  const review = { state: "person", heading: say("needs_review") };
  const warnings = prediction.flags.map((flag) => flagWording(model, flag));
  if (!prediction.usable) return { ...review, lines: [say("no_known_word")], warnings };
  const groups = standing(model, prediction);
  const promise = promiseWording(model, prediction);
  if (warnings.length) return { ...review, warnings, groups };
  if (prediction.abstain) return { ...review, lines: [say("over_cutoff_note")], promise, groups };
  const [likely, doubtful] = [...groups.values()];
  const count = likely.length + doubtful.length;
  // A promise about each yes or no decision is kept even if every note has a wrong code.
  const vouched =
    model.description.cutoff !== null && model.description.certificate?.error !== "label";
  return {
    state: vouched && !doubtful.length ? "clear" : "open",
    heading: count ? say("codes_suggested", { count }) : say("codes_none"),
    lines: [doubtful.length > 0 && say("codes_to_check", { names: named(model, doubtful) })],
    promise,
    groups,
  };
}

export function verdictBox() {
  return element("div", { id: "verdict", role: "status" });
}

export function showVerdict(box, { state, heading, lines = [], warnings = [], promise = [] }) {
  const paragraphs = (texts, attributes) =>
    texts.filter(Boolean).map((text) => element("p", attributes, text));
  box.dataset.state = state;
  fill(
    box,
    element("h2", {}, heading),
    paragraphs(warnings, { class: "flag" }),
    paragraphs(lines),
    promise.length > 0 && element("div", { class: "promise" }, paragraphs(promise)),
  );
  return box;
}

function likeliest(model, prediction) {
  const [label] = ranked(prediction);
  return {
    name: labelWording(model, label),
    probability: percent(prediction.probabilities[label]),
  };
}

function named(model, labels) {
  const names = labels.slice(0, MOST_NAMED).map((label) => labelWording(model, label));
  const count = labels.length - names.length;
  return count ? say("and_more", { names: listed(names), count }) : listed(names);
}
