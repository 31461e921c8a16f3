// The coder's actions. Each waits for the one before it, and shows only what the server has stored.

import * as selection from "./selection.js";
import { act, call, coder, dropTypedAhead } from "./server.js";
import { $, drawCodes, drawFound, drawNote, drawProgress, groupsOf, stateOf } from "./views.js";

const LOOK_AGAIN = 10_000; // milliseconds, while other coders have all the notes that are left

let note, chosen, timer;
let found = { query: "", codes: [], place: 0 };

const listed = () => groupsOf(note).flatMap(({ labels }) => labels);
const undecided = () =>
  note.suggestions.find((code) => code.assigned && stateOf(note, code.label) === "open")?.label;

function open(reply) {
  dropTypedAhead();
  clearTimeout(timer);
  note = reply.note && { ...reply.note, names: new Map(reply.note.names) };
  drawProgress(reply);
  $("open").hidden = !note;
  $("done").hidden = Boolean(note);
  if (note) {
    found = { query: "", codes: [], place: 0 };
    selection.reset(note.fields);
    $("note").scrollTop = 0;
    choose(undecided() ?? listed()[0]);
    act(() => search($("search").value)); // the coder may already be typing for this note
  } else if (reply.progress.finished < reply.progress.queued) {
    timer = setTimeout(() => act(next), LOOK_AGAIN);
  }
}

const next = async () => open(await call("next"));

/** The note scrolls to the code's evidence, unless the coder is at work on other words. */
function choose(label, scroll = !selection.mark()) {
  chosen = label;
  drawCodes(note, chosen, actions);
  drawNote(note, chosen, scroll);
  selection.draw();
}

async function save(changes) {
  const decisions = { ...note.decisions, unreadable: false, ...changes };
  $("saved").textContent = "";
  const reply = await call("decide", { key: note.key, version: note.version, decisions });
  if (reply.taken) {
    open(reply.taken);
    throw new Error("another coder took that note while you were away, so this was not saved");
  }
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
  const added = state === "accepted" && selection.mark() ? [[label, ...selection.mark()]] : [];
  const kept = note.decisions.spans.filter((span) => String(span) !== String(added));
  const spans = [...kept, ...added].filter(([code]) => accepted.includes(code));
  await save({ accepted, rejected, spans });
  if (added.length) selection.clear();
}

async function decideAndMove(label, state) {
  if (!label) throw new Error("choose a code first, with ↑ or ↓");
  await decide(label, state);
  choose(undecided() ?? label);
}

async function mark() {
  if (!selection.mark() || !chosen) throw new Error("choose a code and select its words first");
  await decide(chosen, "accepted");
  choose(chosen, false);
}

async function unmark(span) {
  await save({ spans: note.decisions.spans.filter((other) => other !== span) });
  choose(chosen, false);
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
  await next();
}

async function unreadable() {
  if (note.decisions.finished) throw new Error("this note is already finished");
  await save({ unreadable: true });
  await next();
}

async function skip() {
  const { key } = note;
  open(await call("skip", { key }));
  if (note?.key === key) throw new Error("no other note is free until this one is finished");
}

const back = async () => open(await call("previous", { key: note?.key }));

const actions = {
  choose: (label) => act(() => choose(label)),
  decide: (label, state) => act(() => decideAndMove(label, state)),
  unmark: (span) => act(() => unmark(span)),
  add(code) {
    leaveBox();
    act(() => add(code));
  },
};

async function search(query) {
  if (query !== found.query) {
    const codes = query.trim() ? await call("search", { key: note.key, query }) : [];
    found = { query, codes, place: 0 };
  }
  drawFound(found, actions);
}

async function moveInFound(query, step) {
  await search(query);
  found.place = Math.max(0, Math.min(found.place + step, found.codes.length - 1));
  drawFound(found, actions);
}

async function addFound(query) {
  await search(query);
  if (found.codes.length) await add(found.codes[found.place]);
  else if (query.trim()) throw new Error(`no code was added, as none has the words “${query}”`);
}

async function add([label, name]) {
  note.names.set(label, name);
  await decide(label, "accepted");
  choose(label, false);
}

/** This happens at the key and not in its turn, so later keys cannot change what was typed. */
function leaveBox() {
  $("search").value = "";
  document.activeElement.blur();
  drawFound(found, actions);
}

function enterBox(id, text) {
  $(id).value = text;
  $(id).focus();
  $(id).select();
  $(id).dispatchEvent(new Event("input"));
}

// What each key does, by the box that has the focus. An action gets the box's text at that moment.
const KEYS = {
  search: {
    arrowdown: (query) => moveInFound(query, 1),
    arrowup: (query) => moveInFound(query, -1),
    enter: addFound,
    escape() {},
  },
  find: {
    arrowdown: (query) => selection.find(query, 1),
    arrowup: (query) => selection.find(query, -1),
    enter() {},
    escape: selection.clear,
  },
  page: {
    a: () => decideAndMove(chosen, "accepted"),
    r: () => decideAndMove(chosen, "rejected"),
    m: mark,
    arrowdown: () => move(1),
    arrowup: () => move(-1),
    arrowright: (_, shift) => selection.step(1, shift),
    arrowleft: (_, shift) => selection.step(-1, shift),
    pagedown: () => $("note").scrollBy(0, 0.8 * $("note").clientHeight),
    pageup: () => $("note").scrollBy(0, -0.8 * $("note").clientHeight),
    escape: selection.clear,
    enter: finish,
    s: skip,
    b: back,
    u: unreadable,
  },
};
const OPENING_KEYS = {
  "/": () => enterBox("search", selection.mark()?.[0] ?? ""),
  f: () => enterBox("find", ""),
};

document.addEventListener("keydown", (event) => {
  const { target, shiftKey } = event;
  const [key, box] = [event.key?.toLowerCase(), target.matches("input") && target.id];
  const pressesButton = key === "enter" && target.matches("button");
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || pressesButton) return;
  const [action, opening] = [KEYS[box || "page"]?.[key], !box && OPENING_KEYS[key]];
  if (!$("welcome").hidden || !(note || key === "b") || !(action || opening)) return;
  event.preventDefault();
  if (event.repeat && !/^(arrow|page)/.test(key)) return; // a held key decides one code, not all
  if (opening) return opening();
  const text = target.value;
  if (box && !key.startsWith("arrow")) leaveBox();
  act(() => action(text, shiftKey));
});

// A button that kept the focus after a click would take the Enter that finishes the note.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest("button")) event.preventDefault();
});
$("search").addEventListener("input", () => {
  drawFound(found, actions);
  act(() => $("search").value && search($("search").value));
});
$("find").addEventListener("input", ({ target: { value } }) => act(() => selection.find(value)));
for (const [id, action] of Object.entries({ finish, skip, back, unreadable, last: back })) {
  $(id).addEventListener("click", () => act(action));
}

function askName() {
  clearTimeout(timer);
  for (const id of ["open", "done", "coder"]) $(id).hidden = true;
  $("welcome").hidden = false;
  enterBox("coder-name", coder.usual);
}

function begin() {
  Object.assign($("coder"), { hidden: false, textContent: coder.name });
  $("welcome").hidden = true;
  document.activeElement.blur();
  return next();
}

$("coder").addEventListener("click", () => act(() => call("leave").then(askName)));
$("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  coder.name = $("coder-name").value.trim();
  act(begin);
});
act(coder.name ? begin : askName);
