// The words that the coder has selected, by mouse or by keyboard. They are kept as a position in
// the note and not in the document, so they stay selected when the note is drawn again.

import { $ } from "./views.js";

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const HINT = "To mark words, select them with the mouse, with ← → and Shift, or with F.";

let fields = []; // [column, text]
let words = []; // {field, start, end}, in UTF-16 units as every position in this file is
let selected; // {field, start, end}
let anchor; // the word from which Shift extends the selection
let cursor = -1; // the place among the words at which the arrow keys go on

export function reset(noteFields) {
  fields = noteFields;
  words = fields.flatMap(([, text], field) =>
    [...segmenter.segment(text)]
      .filter(({ segment }) => /[\p{L}\p{N}]/u.test(segment))
      .map(({ index, segment }) => ({ field, start: index, end: index + segment.length })),
  );
  cursor = -1;
  $("find").value = "";
  clear();
}

export function clear() {
  selected = anchor = undefined;
  if ($("note").contains(getSelection().anchorNode)) getSelection().removeAllRanges();
  draw();
}

/** The selected words as a mark keeps them: [text, column, start in code points]. */
export function mark() {
  if (!selected) return undefined;
  const [column, text] = fields[selected.field];
  const { start, end } = selected;
  return [text.slice(start, end), column, [...text.slice(0, start)].length];
}

/** Select the next or the previous word. With `extend`, the words up to it. */
export function step(direction, extend) {
  if (cursor < 0) cursor = wordAt(chosenEvidence());
  else if (selected) cursor = Math.max(0, Math.min(cursor + direction, words.length - 1));
  const word = words[cursor];
  if (!word) return;
  if (!extend || anchor?.field !== word.field) anchor = word;
  const [start, end] = [Math.min(anchor.start, word.start), Math.max(anchor.end, word.end)];
  selected = { field: word.field, start, end };
  draw(true);
}

/** Select an occurrence of some text as whole words: the first, or the next in a direction. */
export function find(query, direction = 0) {
  const escaped = query.trim().replace(/[$()*+./?[\\\]^{|}]/g, "\\$&");
  const pattern = new RegExp(escaped.replace(/\s+/g, "\\s+"), "giu");
  const found = fields.flatMap(([, text], field) =>
    [...(escaped ? text.matchAll(pattern) : [])].map(({ index, 0: { length } }) =>
      widened({ field, start: index, end: index + length }),
    ),
  );
  const now = found.findIndex((x) => x.field === selected?.field && x.start === selected.start);
  select(found.at(direction ? (now + direction) % found.length : 0));
  draw(true);
  if (escaped && !found.length) $("selection").textContent = "The note does not have those words.";
}

function select(span) {
  selected = span;
  if (!span) return;
  anchor = words[wordAt(span)];
  cursor = words.findLastIndex((word) => word.field === span.field && word.start < span.end);
}

function widened({ field, start, end }) {
  const own = words.filter((word) => word.field === field && word.end > start && word.start < end);
  return { field, start: own[0]?.start ?? start, end: own.at(-1)?.end ?? end };
}

function wordAt(place) {
  const found = words.findIndex((word) => word.field === place?.field && word.end > place.start);
  return Math.max(found, 0);
}

const paragraphs = () => [...$("note").querySelectorAll("p")];

/** The position in the note of a point in the document. */
function positionOf(node, offset) {
  const field = paragraphs().findIndex((paragraph) => paragraph.contains(node));
  if (field < 0) return undefined;
  const before = new Range();
  before.setStart(paragraphs()[field], 0);
  before.setEnd(node, offset);
  return { field, start: before.toString().length };
}

function chosenEvidence() {
  return positionOf($("note").querySelector(".chosen"), 0);
}

function pointAt(field, position) {
  const walker = document.createTreeWalker(paragraphs()[field], NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && position > walker.currentNode.length) {
    position -= walker.currentNode.length;
  }
  return [walker.currentNode, position];
}

export function draw(scroll = false) {
  CSS.highlights?.clear();
  $("selection").textContent = selected ? `Selected: “${mark()[0]}”. M marks it.` : HINT;
  if (!selected) return;
  const range = new Range();
  range.setStart(...pointAt(selected.field, selected.start));
  range.setEnd(...pointAt(selected.field, selected.end));
  CSS.highlights?.set("selected", new Highlight(range));
  const [own, view] = [range, $("note")].map((box) => box.getBoundingClientRect());
  if (scroll && (own.top < view.top || own.bottom > view.bottom)) {
    $("note").scrollBy(0, own.top - view.top - view.height / 2);
  }
}

document.addEventListener("selectionchange", () => {
  const range = getSelection().rangeCount ? getSelection().getRangeAt(0) : undefined;
  const from = range && positionOf(range.startContainer, range.startOffset);
  if (!from || document.activeElement.matches("input")) return;
  const [to, [, text]] = [positionOf(range.endContainer, range.endOffset), fields[from.field]];
  const whole = text.slice(from.start, to?.field === from.field ? to.start : undefined);
  const start = from.start + whole.length - whole.trimStart().length;
  cursor = wordAt(from);
  select(whole.trim() ? { field: from.field, start, end: start + whole.trim().length } : undefined);
  draw();
});
