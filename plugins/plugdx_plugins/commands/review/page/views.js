// Draws a note and its codes. Whatever comes from a file is set as text.

export const $ = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function say(message) {
  const sentence = message && `${message[0].toUpperCase()}${message.slice(1).replace(/\.$/, "")}.`;
  $("message").textContent = sentence;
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
    ["doubtful", "To decide", where((code) => code.assigned && !sure.includes(code.label))],
    ["added", "Added", [...names.keys()].filter(isAdded)],
    ["sure", "Sure, and accepted for you", where((code) => sure.includes(code.label))],
    ["unlikely", "Less likely: left out unless you accept", where((code) => !code.assigned)],
  ]
    .map(([kind, heading, labels]) => ({ kind, heading, labels }))
    .filter(({ labels }) => labels.length);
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
  const parts = groupsOf(note).flatMap(({ kind, heading, labels }) => [
    element("h3", { className: kind }, heading),
    element("ul", { className: kind }, ...labels.map((x) => codeRow(note, x, chosen, actions))),
  ]);
  const nothing = element("p", { className: "muted" }, "The model suggests no code.");
  $("codes").replaceChildren(...(parts.length ? parts : [nothing]));
  $("codes").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

export function drawFound({ query, codes, place }, actions) {
  const rows = codes.map((code, row) =>
    element(
      "li",
      { ariaCurrent: String(row === place), onclick: () => actions.add(code) },
      title(...code),
    ),
  );
  const isAnswered = query === $("search").value;
  const text = isAnswered ? "No code has those words." : "Searching…";
  $("found").replaceChildren(...(rows.length ? rows : [element("li", { className: "muted" }, text)]));
  $("found").hidden = !$("search").value.trim();
  rows[place]?.scrollIntoView({ block: "nearest" });
}

/** The model's evidence and the coder's own marks in one field, in code points. */
function marksIn(note, column, text) {
  const evidence = note.suggestions.flatMap(({ label, evidence }) =>
    evidence.filter((span) => span.column === column).map((span) => ({ ...span, label })),
  );
  const own = note.decisions.spans.flatMap(([label, words, field, position]) => {
    // A mark that kept no position is drawn only where it can stand in no other place.
    const [before, ...after] = text.split(words);
    const start = field === column ? position : !field && after.length === 1 && [...before].length;
    return start === false ? [] : [{ label, start, end: start + [...words].length, own: true }];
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

export function drawNote(note, chosen, scroll) {
  const { finished, unreadable } = note.decisions;
  const state = (finished && " (finished)") || (unreadable && " (unreadable)") || "";
  $("name").textContent = `Note ${note.id}${state}`;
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
  if (scroll) $("note").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

export function drawProgress({ progress, result = "", audit = "" }) {
  const { finished, queued, automatic, empty, promise, problem } = progress;
  Object.assign($("bar"), { hidden: false, value: finished, max: queued || 1 });
  const parts = [
    `${finished} of ${queued} notes done`,
    automatic && `${automatic} coded without review`,
    empty && `${empty} empty`,
  ];
  $("progress").textContent = parts.filter(Boolean).join(" · ");
  $("promise").textContent = promise;
  $("problem").textContent = problem ? `Your decisions are saved, but ${problem}` : "";
  $("outcome").textContent =
    finished < queued
      ? `Other coders have the notes that are left. One will open here if it comes free`
      : "Every note in the queue is done";
  $("result").textContent = result;
  $("audit").textContent = audit;
}
