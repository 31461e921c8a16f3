// How one answer is read: a port of plugdx_runtime/_cells.py for cells that are text.

const NOTHING = new Set(["", "?", ".", "na", "n/a", "#n/a", "nan", "null"]);
const NUMBER = /^[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?$/;
const DECIMAL = /^(-?\d+)[.,](\d+)$/;
const SCIENTIFIC = /^-?\d(\.\d+)?e[+-]\d\d$/;
const TWO_WAY_COMMA = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const LARGEST = 3.4028234663852886e38;
// Python's idea of a space, which is not that of String.trim.
const SPACE = /[\p{White_Space}\x1c-\x1f]/u;

/** An answer that cannot be read. The message completes "This answer ...". */
export class BadCell extends Error {}

export function spell(cell) {
  const text = cell ?? "";
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text[start])) start++;
  while (end > start && SPACE.test(text[end - 1])) end--;
  return text.slice(start, end);
}

export function fold(cell) {
  return spell(cell).toLowerCase().normalize("NFC");
}

/** The key under which two cells are one category: 1, 1.0 and 1,0, but not 01. */
export function category(cell) {
  let text = fold(cell);
  if (SCIENTIFIC.test(text)) text = spellNumber(Number(text));
  const parts = DECIMAL.exec(text);
  if (parts && !TWO_WAY_COMMA.test(text)) {
    text = /[1-9]/.test(parts[2]) ? `${parts[1]}.${parts[2]}` : parts[1];
  }
  return text === "-0" ? "0" : text;
}

/** Yes or no in any common spelling; null for anything else. */
export function boolean(cell) {
  const text = category(cell);
  if (["1", "yes", "y", "true", "t"].includes(text)) return true;
  return ["0", "no", "n", "false", "f"].includes(text) ? false : null;
}

/** A finite number, or NaN for a cell that says there is none. */
export function number(cell) {
  const text = fold(cell).replaceAll("\u2212", "-");
  if (NOTHING.has(text)) return NaN;
  if (TWO_WAY_COMMA.test(text)) {
    throw new BadCell("is ambiguous: its comma may be decimal or may group thousands");
  }
  if (!NUMBER.test(text)) throw new BadCell("is not a number");
  const value = Number(text.replace(",", "."));
  if (Math.abs(value) > LARGEST) throw new BadCell("is too large");
  return value;
}

/** As Python writes a float. */
function spellNumber(value) {
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-4 && size < 1e16)) return String(value);
  return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2");
}
