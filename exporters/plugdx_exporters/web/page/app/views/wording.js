// What people see for a model's questions, answers, labels and flags.

import { boolean, category } from "../runtime/cells.js";
import { ticked } from "./items.js";
import { QUESTION, canSay, decimal, exactPercent, language, listed, say } from "./words.js";

const NATURAL = new Intl.Collator(undefined, { numeric: true });

/** A key of a question, or of its `multiple`, in the chosen language if the form has it. */
export function translated(part, key) {
  return part.translations?.[language]?.[key] ?? part[key];
}

function columnWording(question, column = question.name) {
  const wording = translated(question, "wording");
  if (question.columns.length === 1) return wording ?? column;
  return wording ? `${wording}: ${column}` : column;
}

export function itemWording({ name, question }) {
  const { multiple } = question;
  return multiple ? (translated(multiple, "wording") ?? name) : columnWording(question, name);
}

export function tickWording({ multiple }) {
  return translated(multiple, "choice_name") ?? multiple.choice;
}

export function itemAnswerWording(item, answers) {
  if (!item.question.multiple) return answerWording(item.question, answers.get(item.name));
  return listed(ticked(item, answers).map(tickWording)) || say("none_of_these");
}

export function answerWording(question, cell) {
  if (question.kind === "text") return cell;
  if (question.kind === "numeric") return withUnit(question, decimal(Number(cell)));
  const code = question.choice_order[choicePlace(question, cell)];
  const choice = translated(question, "choices")[code] ?? question.choices[code];
  if (choice) return choice;
  const truth = yesOrNo(question, cell);
  return truth === null ? cell : say(truth ? "yes" : "no");
}

/** Whether an answer is known to mean yes or no; null if not. A bare 0 and 1 may be two sexes. */
export function yesOrNo(question, cell) {
  if (!question.yes_no) return null;
  // M and F, or T for a stage, may well be all that a question was ever answered with.
  if (question.categories.length === 1 && /^[a-z]$/i.test(cell)) return null;
  return /\d/.test(cell) && !QUESTION.test(question.wording ?? "") ? null : boolean(cell);
}

/** The answers to offer, seen in training or not: in the choices' order, the rest as 1, 2, 10. */
export function offered(question) {
  const place = (cell) => choicePlace(question, cell) + 1 || Infinity;
  const byValue = (one, other) => Number(one) - Number(other) || NATURAL.compare(one, other);
  const places = question.categories.map((cell) => choicePlace(question, cell));
  const unseen = question.choice_order.filter((_, i) => !places.includes(i));
  return [...question.categories, ...unseen].sort((a, b) => place(a) - place(b) || byValue(a, b));
}

function choicePlace(question, cell) {
  const key = (text) => (question.yes_no ? boolean(text) : null) ?? category(text);
  return question.choice_order.findIndex((name) => key(name) === key(cell));
}

export function withUnit(question, text) {
  return question.unit ? `${text} ${question.unit}` : text;
}

/** The least and the greatest answer in training. */
export function trainedRange(question) {
  const [low, high] = [0, -1].map((end) => decimal(+question.quantiles.at(end).toPrecision(4)));
  return { low, high: withUnit(question, high) };
}

/** A coder needs the code as well as its name. */
export function labelWording({ description, labels }, label) {
  const [name, code] = [description.label_names[label], labels[label]];
  const named = description.pipeline === "modn" || name.toLowerCase().includes(code.toLowerCase());
  return named ? name : `${code} ${name}`;
}

/** A model's only note needs no name from its column. */
export function fieldWording({ description: { questions, pipeline } }, question, column) {
  const only = pipeline !== "modn" && questions.length === 1 && question.columns.length === 1;
  return only && !question.wording ? say("note") : columnWording(question, column);
}

export function flagWording(model, [kind, name]) {
  const question = model.coder.questions.get(name);
  const values = { kind, question: question ? fieldWording(model, question) : name };
  if (kind === "out_of_range") Object.assign(values, trainedRange(question));
  return say(canSay(`flag_${kind}`) ? `flag_${kind}` : "flag_other", values);
}

/** What must be said of a code wherever it is shown. */
export function labelFlagWording(model, label, kind) {
  const successors =
    kind === "retired" ? model.description.schema.retired[model.labels[label]] : [];
  const now = successors.length > 0 && say("label_successors", { names: listed(successors) });
  return [say(`label_${kind}`), now].filter(Boolean).join(". ");
}

export function identityWording({ description: { identity, certificate } }) {
  return say(certificate ? "model_certified" : "model", { identity });
}

/** The heading of a group of `standing`. */
export function groupWording({ description }, key) {
  return say(key, { limit: exactPercent(description.ruled_out) });
}
