// The coder's actions. Each waits for the one before it, and shows only what the server has stored.

import { $, drawCodes, drawFound, drawNote, drawProgress, groupsOf, stateOf } from "./views.js";

const accessKey = new URLSearchParams(location.search).get("key") ?? "";
let note, chosen;
let skipped = [];
let selected = ""; // the words of the note that the coder has selected
let found = [];
let foundPlace = 0;

async function call(name, given) {
  const request = { method: "POST", headers: { "X-Key": accessKey }, body: JSON.stringify(given) };
  const response = await fetch(name, request).catch(() => {
    throw new Error("the review has stopped, so this was not saved. Start `plugdx review` again");
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

let queue = Promise.resolve();
let waiting = 0;
let shown = 0; // counts what replaced the note on screen, or went wrong

/** Keys typed ahead are kept, unless they were meant for a note that is no longer shown. */
function act(action) {
  const meantFor = shown;
  document.body.ariaBusy = String(++waiting > 0);
  queue = queue
    .then(() => {
      if (meantFor !== shown) return;
      $("message").textContent = "";
      return action();
    })
    .catch(({ message }) => {
      shown += 1;
      $("message").textContent = `${message[0].toUpperCase()}${message.slice(1).replace(/\.$/, "")}.`;
    })
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
}

const listed = () => groupsOf(note).flatMap(([, labels]) => labels);
const undecided = () =>
  note.suggestions.find((code) => code.assigned && stateOf(note, code.label) === "open")?.label;

function open(reply) {
  shown += 1;
  note = reply.note && { ...reply.note, names: new Map(reply.note.names) };
  drawProgress(reply.progress, reply.audit);
  $("open").hidden = !note;
  $("done").hidden = Boolean(note);
  closeSearch();
  if (!note) return;
  $("note").parentElement.scrollTop = 0;
  choose(undecided());
}

function choose(label) {
  chosen = label;
  drawCodes(note, chosen, actions);
  drawNote(note, chosen);
  select("");
}

async function save(changes) {
  const decisions = { ...note.decisions, ...changes };
  $("saved").textContent = "";
  const reply = await call("decide", { key: note.key, version: note.version, decisions });
  if (reply.changed) {
    open(reply.changed);
    throw new Error("this note was changed in another tab. Here it is as it stands now");
  }
  Object.assign(note, { decisions, version: reply.version });
  $("saved").textContent = "Saved";
}

/** Accepting a code also marks the selected words for it. */
async function decide(label, state) {
  const others = (labels) => labels.filter((other) => other !== label);
  let [accepted, rejected] = [others(note.decisions.accepted), others(note.decisions.rejected)];
  if (state === "accepted" && note.exclusive) {
    const assigned = note.suggestions.filter((code) => code.assigned).map((code) => code.label);
    [accepted, rejected] = [[], others([...new Set([...rejected, ...accepted, ...assigned])])];
  }
  (state === "accepted" ? accepted : rejected).push(label);
  const isNew = !note.decisions.spans.some(([code, words]) => code === label && words === selected);
  const spans = [...note.decisions.spans, ...(selected && isNew ? [[label, selected]] : [])];
  await save({ accepted, rejected, spans: spans.filter(([code]) => accepted.includes(code)) });
}

async function decideAndMove(label, state) {
  if (!label) throw new Error("choose a code first, with ↑ or ↓");
  await decide(label, state);
  choose(undecided() ?? label);
}

async function mark() {
  if (!selected || !chosen) throw new Error("choose a code and select its words, then press M");
  await decide(chosen, "accepted");
  choose(chosen);
}

async function unmark(span) {
  await save({ spans: note.decisions.spans.filter((other) => other !== span) });
  choose(chosen);
}

async function add(label, name) {
  note.names.set(label, name);
  await decide(label, "accepted");
  closeSearch();
  choose(label);
}

function move(step) {
  const labels = listed();
  choose(labels[Math.max(0, Math.min(labels.indexOf(chosen) + step, labels.length - 1))]);
}

async function finish() {
  if (!note.decisions.finished) {
    choose(undecided() ?? chosen);
    await save({ finished: true });
  }
  open(await call("next", { skipped }));
}

async function skip() {
  const { key } = note;
  skipped = [...skipped.filter((other) => other !== key), key];
  open(await call("next", { skipped }));
  if (note?.key === key) throw new Error("this note must be finished before any other");
}

const back = async () => open(await call("previous", { key: note?.key }));

const actions = {
  choose: (label) => act(() => (selected ? point(label) : choose(label))),
  decide: (label, state) => act(() => decideAndMove(label, state)),
  unmark: (span) => act(() => unmark(span)),
};

/** Choose a code without drawing the note again, which would lose the selection. */
function point(label) {
  chosen = label;
  drawCodes(note, chosen, actions);
}

function select(words, range) {
  selected = words;
  if (words) CSS.highlights?.set("selected", new Highlight(range.cloneRange()));
  else CSS.highlights?.clear();
}

const showFound = () => drawFound(found, foundPlace, (...code) => act(() => add(...code)));

async function search() {
  const query = $("search").value;
  if (query === found.query) return;
  found = Object.assign(await call("search", { key: note.key, query }), { query });
  foundPlace = 0;
  showFound();
}

function closeSearch() {
  found = [];
  $("search").value = "";
  $("search").blur();
  showFound();
}

function moveInFound(step) {
  foundPlace = Math.max(0, Math.min(foundPlace + step, found.length - 1));
  showFound();
}

function openSearch() {
  $("search").value = selected;
  $("search").focus();
  $("search").select();
  act(search);
}

const SEARCH_KEYS = new Map([
  ["arrowdown", () => moveInFound(1)],
  ["arrowup", () => moveInFound(-1)],
  ["enter", () => found[foundPlace] && add(...found[foundPlace])],
  ["escape", closeSearch],
]);
const KEYS = new Map([
  ["a", () => decideAndMove(chosen, "accepted")],
  ["r", () => decideAndMove(chosen, "rejected")],
  ["m", mark],
  ["arrowdown", () => move(1)],
  ["arrowup", () => move(-1)],
  ["enter", finish],
  ["s", skip],
  ["b", back],
  ["escape", closeSearch],
]);

document.addEventListener("keydown", (event) => {
  const [key, searching] = [event.key.toLowerCase(), event.target === $("search")];
  const pressesButton = key === "enter" && event.target.matches("button");
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || pressesButton) return;
  const action = (searching ? SEARCH_KEYS : KEYS).get(key);
  if (!(note || key === "b") || !(action || (key === "/" && !searching))) return;
  event.preventDefault();
  if (event.repeat && !key.startsWith("arrow")) return; // a held key decides one code, not all
  if (action) act(action);
  else openSearch();
});

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const range = selection.rangeCount && selection.getRangeAt(0);
  const fields = [...$("note").querySelectorAll("p")];
  const field = range && fields.find((paragraph) => paragraph.contains(range.startContainer));
  if (!field || document.activeElement === $("search")) return;
  const within = range.cloneRange();
  if (!field.contains(range.endContainer)) within.setEnd(field, field.childNodes.length);
  select(within.toString().trim(), within);
});

// A button that kept the focus after a click would take the Enter that finishes the note.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest("button")) event.preventDefault();
});
$("search").addEventListener("input", () => act(search));
for (const [id, action] of Object.entries({ finish, skip, back, last: back })) {
  $(id).addEventListener("click", () => act(action));
}
act(async () => open(await call("next", {})));
