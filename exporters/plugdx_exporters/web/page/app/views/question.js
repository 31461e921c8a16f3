// The form that puts one question.

import { BadCell, spell } from "../runtime/cells.js";
import { codeAnswer } from "../runtime/coding.js";
import { PRIVATE, button, element } from "./elements.js";
import { answerWording, columnWording } from "./wording.js";

const MOST_BUTTONS = 8;

/** `given` is the answer so far, if any; `others` are more buttons, such as Skip. */
export function questionForm({ question, column, given, caption, others, onAnswer }) {
  const byButton = question.kind === "categorical" && question.categories.length <= MOST_BUTTONS;
  const field = byButton ? null : inputField(question, given);
  const problem = element("p", { id: "problem", class: "flag", role: "alert" });
  const submit = (event) => {
    event.preventDefault();
    const reason = fault(question, field.value);
    if (!reason) return onAnswer(spell(field.value));
    problem.textContent = reason;
    field.ariaInvalid = "true";
    field.focus();
  };
  const choice = (cell) =>
    button(
      { class: "choice", "aria-pressed": given !== undefined && String(cell === given) },
      () => onAnswer(cell),
      answerWording(question, cell),
    );
  const unit = question.unit && element("span", { id: "unit" }, question.unit);
  return element(
    "form",
    { "data-question": column, submit },
    element("p", { class: "caption" }, caption),
    element("h2", { id: "wording", tabindex: "-1", dir: "auto" }, columnWording(question, column)),
    byButton
      ? element(
          "div",
          { class: "choices", role: "group", "aria-labelledby": "wording" },
          question.categories.map(choice),
        )
      : element("div", { class: "entry" }, field, unit),
    problem,
    element(
      "div",
      { class: "actions" },
      field && element("button", { class: "primary" }, "Answer"),
      others,
    ),
  );
}

function inputField(question, given) {
  const common = {
    ...PRIVATE,
    id: "field",
    "aria-labelledby": "wording unit",
    "aria-describedby": "problem",
  };
  let field;
  if (question.kind === "numeric") {
    // A phone's decimal keypad has no minus sign.
    field = element("input", { ...common, inputmode: question.limits[0] >= 0 && "decimal" });
  } else if (question.kind === "text") {
    field = element("textarea", { ...common, rows: "5", dir: "auto" });
  } else {
    const option = (cell) => new Option(answerWording(question, cell), cell);
    field = element("select", common, new Option("Choose…", ""), question.categories.map(option));
  }
  field.value = given ?? "";
  return field;
}

/** Why a cell is no answer to the question, if it is not. */
function fault(question, cell) {
  try {
    const none =
      question.kind === "text" ? !spell(cell) : Number.isNaN(codeAnswer(question, cell).value);
    return none ? "Give an answer, or leave the question unanswered with the other button." : null;
  } catch (error) {
    if (error instanceof BadCell) return `This answer ${error.message}.`;
    throw error;
  }
}
