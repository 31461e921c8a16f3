// A consultation as data: a row that plugdx reads, and a FHIR R4 QuestionnaireResponse.

import { element } from "./elements.js";
import { ticked } from "./items.js";
import { asText } from "./summary.js";
import { answerWording, itemWording, tickWording } from "./wording.js";

// As in plugdx/_tables/_write.py: what a spreadsheet would run, unless it is only a number.
const FORMULA = /^(\s*[=+\-@]|[\t\r])/;
const HARMLESS = /^([+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|[+-])$/i;

/**
 * The answers stand under the model's own columns, as its training file had them. All else has a
 * column named plugdx_*, so that a result is never taken for a confirmed diagnosis.
 */
export function csvRow({ model, prediction, verdict, time, reference }, visit) {
  const { questions, schema, identity, gaps } = model.description;
  const { delimiter, decimal } = schema.reading;
  const answer = (question, column) => {
    const cell = visit.record.get(column) ?? "";
    if (question.kind === "text") return inert(cell);
    return question.kind === "numeric" && decimal === "," ? cell.replace(".", ",") : cell;
  };
  // An empty cell of a question with a blank answer would be read as that answer.
  const written = questions.filter(({ name, blank }) => !blank || visit.record.has(name));
  const joined = (labels) => inert(labels.map((label) => model.labels[label]).join("|"));
  const cells = [
    [schema.id ?? "plugdx_reference", inert(reference.trim())],
    ...written.flatMap((q) => q.columns.map((column) => [column, answer(q, column)])),
    ["plugdx_time", localTime(time)],
    ["plugdx_model", identity],
    ["plugdx_gaps", gaps],
    ["plugdx_skipped", inert(visit.skipped.map((item) => item.name).join("|"))],
    ["plugdx_likely", joined(verdict.likely ?? [])],
    ["plugdx_open", joined(verdict.open ?? [...model.labels.keys()])],
    ["plugdx_alerts", inert(visit.alerts.map((item) => item.name).join("|"))],
    ["plugdx_flags", prediction.flags.map((flag) => flag.join(":")).join("|")],
  ];
  const line = (side) => cells.map((pair) => quoted(pair[side])).join(delimiter ?? ",");
  return { text: `${line(0)}\r\n${line(1)}\r\n`, extension: "csv", type: "text/csv" };
}

/** A skipped question is an item without an answer. The result is in the narrative. */
export function fhirResponse(summary, visit) {
  const { model, time, unfinished } = summary;
  const { answered, record, skipped } = visit;
  const reference = summary.reference.trim();
  const item = (one) => ({
    linkId: one.name,
    text: itemWording(one),
    ...(!skipped.includes(one) && fhirAnswers(one, record)),
  });
  const narrative = element("div", {}, element("pre", {}, asText(summary)));
  const response = {
    resourceType: "QuestionnaireResponse",
    text: { status: "additional", div: new XMLSerializer().serializeToString(narrative) },
    status: unfinished ? "in-progress" : "completed",
    subject: reference ? { type: "Patient", identifier: { value: reference } } : undefined,
    authored: localTime(time),
    author: {
      type: "Device",
      identifier: { value: model.description.identity },
      display: "plugdx",
    },
    item: visit.items.filter((one) => answered.includes(one) || skipped.includes(one)).map(item),
  };
  const text = `${JSON.stringify(response, null, 2)}\n`;
  return { text, extension: "json", type: "application/fhir+json" };
}

function fhirAnswers(item, answers) {
  const coding = (code, display) => ({ valueCoding: { code, display } });
  const { question } = item;
  if (question.multiple) {
    const chosen = ticked(item, answers).map((q) => coding(q.multiple.choice, tickWording(q)));
    // With no answer at all, "none of these" could not be told from a skipped question.
    const unticked = ({ name }) => ({ linkId: name, answer: [{ valueBoolean: false }] });
    return chosen.length ? { answer: chosen } : { item: item.questions.map(unticked) };
  }
  const cell = answers.get(item.name);
  if (question.kind === "numeric") return { answer: [{ valueDecimal: Number(cell) }] };
  if (question.kind === "text") return { answer: [{ valueString: cell }] };
  return { answer: [coding(cell, answerWording(question, cell))] };
}

function inert(text) {
  return FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text;
}

function quoted(text) {
  return /[^\w.+-]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** ISO 8601, by the device's clock and with its offset from UTC. */
function localTime(time) {
  const minutes = -time.getTimezoneOffset();
  const iso = (milliseconds) => new Date(milliseconds).toISOString();
  const offset = (minutes < 0 ? "-" : "+") + iso(Math.abs(minutes) * 60_000).slice(11, 16);
  return iso(time.getTime() + minutes * 60_000).slice(0, 19) + offset;
}
