// Whether a prediction can be leaned on, and why. Never more assured than Python's `abstain`.

import { element, fill } from "./elements.js";
import { flagWording, labelWording, percent } from "./wording.js";

const MOST_NAMED = 4;

/** `words` is the wording that suits the pipeline: { unsure, nothing, none, one, many }. */
export function showVerdict(box, model, prediction, words) {
  const [sure, reason] = prediction.usable
    ? judge(model, prediction, words)
    : [false, words.nothing];
  const named = [...model.labels.keys()]
    .filter((label) => prediction.assigned[label])
    .map((label) => labelWording(model, label));
  const finding = named.length > MOST_NAMED ? `${named.length} ${words.many}` : named.join(", ");
  box.dataset.state = sure ? "sure" : "unsure";
  fill(
    box,
    element(
      "h2",
      { dir: "auto" },
      sure ? (finding && `Suggests ${finding}`) || words.none : words.unsure,
    ),
    element("p", {}, reason),
    prediction.flags.map((flag) => element("p", { class: "flag" }, flagWording(model, flag))),
  );
}

export function verdictBox() {
  return element("div", { id: "verdict", role: "status" });
}

function judge(model, prediction, words) {
  const { cutoff, doubt } = model.description;
  if (prediction.flags.length) return [false, "The model was not trained on input like this."];
  if (cutoff !== null) {
    const side = prediction.abstain ? "above" : "within";
    const [risk, limit] = toldApart(prediction.risk, cutoff);
    return [
      !prediction.abstain,
      `Its risk score, ${risk}, is ${side} the model's cut-off of ${limit}.`,
    ];
  }
  // An abstention plugin's risk only ranks records. Without a cut-off it says nothing by itself.
  const { probabilities, assigned } = prediction;
  const wrong = 1 - probabilities.reduce((all, p, label) => all * (assigned[label] ? p : 1 - p), 1);
  const estimate = `The model puts the chance of a wrong or missed ${words.one} at ${percent(wrong)}.`;
  return wrong > doubt ? [false, estimate] : [true, `${estimate} No error rate is certified.`];
}

/** Two numbers, with as many decimals as it takes to see that they differ. */
function toldApart(one, other) {
  const places = [2, 3, 4, 5].find((n) => one.toFixed(n) !== other.toFixed(n)) ?? 2;
  return [one.toFixed(places), other.toFixed(places)];
}
