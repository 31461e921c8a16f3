// Loads the model, proves that it computes what Python did, and only then shows anything.

import { keepOffline, lookForUpdate } from "./offline.js";
import { loadModel } from "./runtime/model.js";
import { selfCheck } from "./runtime/self-check.js";
import { consultationView } from "./views/consultation.js";
import { element } from "./views/elements.js";
import { noteView } from "./views/note.js";

const main = document.querySelector("main");
const restart = document.getElementById("restart");

/** After any failure nothing on the page can be trusted, so no result stays on it. */
function refuse(error) {
  restart.hidden = true;
  main.replaceChildren(
    element(
      "section",
      { id: "refusal", class: "card wide", role: "alert" },
      element("h2", {}, "This page will not predict"),
      element("p", {}, error?.message ?? String(error)),
      element("p", { class: "muted" }, "Reload it. If this happens again, tell its publisher."),
    ),
  );
}

addEventListener("error", (event) => refuse(event.error));
addEventListener("unhandledrejection", (event) => refuse(event.reason));

try {
  const model = await loadModel();
  await selfCheck(model);
  const view = model.description.pipeline === "modn" ? consultationView : noteView;
  await view(model, main);
  restart.hidden = false;
  restart.addEventListener("click", () => {
    view(model, main);
    lookForUpdate();
  });
  // The browser may bring the page back from history, perhaps before another person.
  addEventListener("pageshow", (event) => event.persisted && view(model, main));
  keepOffline();
} catch (error) {
  refuse(error);
} finally {
  main.ariaBusy = "false";
}
