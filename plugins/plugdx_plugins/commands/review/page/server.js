// Calls to the review's server, and the queue that runs a coder's actions one after another.

import { $, say } from "./views.js";

const address = new URLSearchParams(location.search);
const SIGN_OF_LIFE = 30_000; // milliseconds between two signs that the coder is still reading

/** Each tab keeps its own coder, and the browser remembers the last name to offer it again. */
export const coder = {
  get name() {
    return sessionStorage.getItem("coder") ?? address.get("coder") ?? "";
  },
  set name(name) {
    for (const storage of [sessionStorage, localStorage]) storage.setItem("coder", name);
  },
  get usual() {
    return localStorage.getItem("coder") ?? "";
  },
};

let lastCall = 0;

export async function call(name, given = {}) {
  lastCall = Date.now();
  const response = await fetch(name, {
    method: "POST",
    headers: { "X-Key": address.get("key") ?? "" },
    body: JSON.stringify({ coder: coder.name, ...given }),
    keepalive: name === "leave",
  }).catch(() => undefined);
  const reply = await response?.json().catch(() => undefined); // a proxy's error is no JSON
  if (reply === undefined) {
    throw new Error("the review cannot be reached, so this was not saved. It may have stopped");
  }
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

/** Tell the server something whose loss does no harm. */
function signal(name) {
  if (coder.name && $("welcome").hidden) call(name).catch(() => {});
}

for (const event of ["keydown", "pointermove", "wheel"]) {
  document.addEventListener(event, () => Date.now() - lastCall > SIGN_OF_LIFE && signal("stay"));
}
addEventListener("pagehide", () => signal("leave"));

let queue = Promise.resolve();
let waiting = 0;
let scene = 0; // counts what replaced the note on screen, or went wrong

/** Keys typed ahead are kept, unless they were meant for a note that is no longer shown. */
export function act(action) {
  const meantFor = scene;
  document.body.ariaBusy = String(++waiting > 0);
  queue = queue
    .then(() => {
      if (meantFor !== scene) return;
      say("");
      return action();
    })
    .catch(({ message }) => {
      dropTypedAhead();
      say(message);
    })
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
}

export function dropTypedAhead() {
  scene += 1;
}
