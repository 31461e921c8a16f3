// Draws a note and its codes. Whatever comes from a file is set as text.

export const $ = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function stateOf({ decisions }, label) {
  if (decisions.accepted.includes(label)) return "accepted";
  return decisions.rejected.includes(label) ? "rejected" : "open";
}

/** The note's codes under their headings. A code stays in its place when it is decided. */
export function groupsOf({ suggestions, sure, decisions, names }) {
  const where = (test) => suggestions.filter(test).map(({ label }) => label);
  const decided = [...decisions.accepted, ...decisions.rejected];
  const isAdded = (label) => decided.includes(label) && !where(() => true).includes(label);
  return [
    ["To decide", where((code) => code.assigned && !sure.includes(code.label))],
    ["Added", [...names.keys()].filter(isAdded)],
    ["Sure, and accepted for you", where((code) => sure.includes(code.label))],
    ["Less likely: left out unless you accept", where((code) => !code.assigned)],
  ].filter(([, labels]) => labels.length);
}

function title(label, name) {
  const words = name.replace(`(${label})`, "").trim();
  return element("div", { className: "title" }, element("b", {}, label), words && ` ${words}`);
}

function codeRow(note, label, chosen, actions) {
  const state = stateOf(note, label);
  const suggestion = note.suggestions.find((code) => code.label === label);
  const button = (verb, sign, after) =>
    element("button", {
      className: verb,
      textContent: sign,
      ariaLabel: `${verb} ${label}`,
      ariaPressed: String(state === after),
      onclick: () => actions.decide(label, after),
    });
  const context = suggestion?.evidence[0]?.context ?? "affirmed";
  const remarks = suggestion?.remarks.join("; ") || (context !== "affirmed" && `mention: ${context}`);
  const percent = suggestion && Math.min(99, Math.round(100 * suggestion.probability));
  const spans = note.decisions.spans.filter((span) => span[0] === label);
  const row = element(
    "li",
    { ariaCurrent: String(label === chosen) },
    element(
      "div",
      { onclick: () => actions.choose(label), onmousedown: (event) => event.preventDefault() },
      title(label, note.names.get(label) ?? ""),
      remarks && element("div", { className: "muted remark" }, remarks),
      ...spans.map((span) =>
        element("button", {
          className: "span",
          textContent: `“${span[1]}” ×`,
          title: "Remove this mark",
          onclick: () => actions.unmark(span),
        }),
      ),
    ),
    suggestion && element("span", { className: "muted" }, `${percent}%`),
    button("accept", "✓", "accepted"),
    button("reject", "✕", "rejected"),
  );
  Object.assign(row.dataset, { label, state });
  return row;
}

export function drawCodes(note, chosen, actions) {
  const parts = groupsOf(note).flatMap(([heading, labels]) => [
    element("h3", {}, heading),
    element("ul", {}, ...labels.map((label) => codeRow(note, label, chosen, actions))),
  ]);
  const nothing = element("p", { className: "muted" }, "The model suggests no code.");
  $("codes").replaceChildren(...(parts.length ? parts : [nothing]));
  $("codes").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

export function drawFound(found, chosen, add) {
  const rows = found.map(([label, name], place) =>
    element(
      "li",
      { ariaCurrent: String(place === chosen), onclick: () => add(label, name) },
      title(label, name),
    ),
  );
  const nothing = element("li", { className: "muted" }, "No code has those words.");
  $("found").replaceChildren(...(rows.length ? rows : [nothing]));
  $("found").hidden = !$("search").value.trim();
  rows[chosen]?.scrollIntoView({ block: "nearest" });
}

/** The model's evidence and the coder's own marks in one field, in code points. */
function marksIn(note, column, text) {
  const evidence = note.suggestions.flatMap(({ label, evidence }) =>
    evidence.filter((span) => span.column === column).map((span) => ({ ...span, label })),
  );
  const own = note.decisions.spans
    .filter(([, words]) => text.includes(words))
    .map(([label, words]) => {
      const start = [...text.slice(0, text.indexOf(words))].length;
      return { label, start, end: start + [...words].length, own: true };
    });
  return [...evidence, ...own];
}

function marked(text, marks, chosen) {
  const letters = [...text];
  const edges = new Set([0, letters.length, ...marks.flatMap(({ start, end }) => [start, end])]);
  const cuts = [...edges].sort((first, second) => first - second);
  return cuts.slice(1).map((end, place) => {
    const words = letters.slice(cuts[place], end).join("");
    const over = marks.filter((mark) => mark.start < end && end <= mark.end);
    if (!over.length) return words;
    const labels = [...new Set(over.map(({ label }) => label))];
    const mark = element("mark", { title: labels.join(", ") }, words);
    mark.classList.toggle("chosen", labels.includes(chosen));
    mark.classList.toggle("own", over.some(({ own }) => own));
    return mark;
  });
}

export function drawNote(note, chosen) {
  $("name").textContent = `Note ${note.id}${note.decisions.finished ? " (finished)" : ""}`;
  $("cautions").replaceChildren(...note.cautions.map((text) => element("li", {}, text)));
  const stands = ({ label, assigned }) =>
    assigned ? stateOf(note, label) !== "rejected" : stateOf(note, label) === "accepted";
  const briefly = (code) => ({ ...code, evidence: code.evidence.slice(0, stands(code) ? 1 : 0) });
  const suggestions = note.suggestions.map((code) => (code.label === chosen ? code : briefly(code)));
  const fields = note.fields.flatMap(([column, text]) => {
    const marks = marksIn({ ...note, suggestions }, column, text);
    const paragraph = element("p", { dir: "auto" }, ...marked(text, marks, chosen));
    return note.fields.length > 1 ? [element("h3", {}, column), paragraph] : [paragraph];
  });
  $("note").replaceChildren(...fields);
  $("note").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

export function drawProgress({ finished, queued, automatic, file }, audit) {
  Object.assign($("bar"), { value: finished, max: queued || 1 });
  const rest = automatic ? `; ${automatic} more need no review` : "";
  $("progress").textContent = `${finished} of ${queued} notes done${rest}`;
  $("result").textContent = finished ? `${file} is ready to train on.` : "";
  $("audit").textContent = audit ?? "";
}
