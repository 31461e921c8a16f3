// What people see for a model's questions, answers, labels, flags and probabilities.

import { boolean, category } from "../runtime/cells.js";

export function columnWording(question, column = question.name) {
  if (question.columns.length === 1) return question.wording ?? column;
  return question.wording ? `${question.wording}: ${column}` : column;
}

export function answerWording(question, cell) {
  if (question.kind !== "categorical") return [cell, question.unit].filter(Boolean).join(" ");
  const key = (text) => (question.yes_no ? boolean(text) : null) ?? category(text);
  const choice = Object.entries(question.choices).find(([name]) => key(name) === key(cell));
  if (choice) return choice[1];
  // M and F, or T for a stage, may well be all that a question was ever answered with.
  if (question.categories.length === 1 && /^[a-z]$/i.test(cell)) return cell;
  if (typeof key(cell) !== "boolean") return cell;
  return key(cell) ? "Yes" : "No";
}

export function labelWording(model, label) {
  return model.description.label_names[label] ?? model.labels[label];
}

export function flagWording(model, [kind, name]) {
  const question = model.coder.questions.get(name);
  const subject = question.wording ?? name;
  if (kind === "cut") return `${subject}: too long, so only its beginning was read.`;
  const [low, high] = question.limits.map((limit) => Number(limit.toPrecision(3)));
  const range = answerWording(question, `${low} to ${high}`);
  return `${subject}: outside the range that the model knows (about ${range}). Check the value and its unit.`;
}

/** Never 0% or 100%: no model is certain. */
export function percent(probability) {
  if (probability < 0.005) return "<1%";
  return probability >= 0.995 ? ">99%" : `${Math.round(probability * 100)}%`;
}
