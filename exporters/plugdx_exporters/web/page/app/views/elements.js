// Builds elements. Children that are strings become text, so nothing is ever read as markup.

/** Attributes that are functions become listeners; false and undefined ones are left out. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== false && value !== undefined) made.setAttribute(name, value);
  }
  return fill(made, ...children);
}

/** Replaces an element's children, leaving out those that are false or empty. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
  return parent;
}

export function button(attributes, action, ...children) {
  // The second half of a double tap would land on whatever has taken this button's place.
  const click = (event) => event.detail > 1 || action();
  return element("button", { type: "button", click, ...attributes }, ...children);
}

/** Keeps what is typed away from the browser's form history and from online spelling checks. */
export const PRIVATE = { autocomplete: "off", spellcheck: "false", autocorrect: "off" };
