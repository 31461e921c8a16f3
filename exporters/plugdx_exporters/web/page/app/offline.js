// Has the service worker save the page, and says whether it did or a newer version is out.

const VERSION = new URL(import.meta.url).pathname.split("/").at(-2);
const SETTLE_MS = 1000;
const workers = navigator.serviceWorker;

export async function keepOffline() {
  const status = document.getElementById("offline");
  document.addEventListener("visibilitychange", () => document.hidden || lookForUpdate());
  addEventListener("online", lookForUpdate);
  lookForUpdate();
  if (!workers) {
    status.textContent = "Needs HTTPS to work offline";
    return;
  }
  workers.onmessage = ({ data }) => {
    if (data.version !== VERSION) setTimeout(finishHandover, SETTLE_MS);
    else if (data.saved) status.textContent = "Works offline";
  };
  workers.oncontrollerchange = () => workers.controller.postMessage("status");
  try {
    await workers.register("service-worker.js", { updateViaCache: "none" });
    (await workers.ready).active.postMessage("status");
  } catch {
    status.textContent = "This browser did not save the page for offline use";
  }
}

/**
 * Chromium leaves a new worker waiting if a request wakes the old one during the handover, as a
 * reload does. So ask again once the page's own requests have settled.
 */
async function finishHandover() {
  const { installing, waiting } = await workers.ready;
  if (installing) setTimeout(finishHandover, SETTLE_MS);
  else waiting?.postMessage("take over");
}

/** A tab can stay open for weeks, so reloading is not the only time to ask. */
export async function lookForUpdate() {
  try {
    const published = await fetch("index.html", { cache: "no-store" });
    if (published.ok && !(await published.text()).includes(VERSION)) {
      document.getElementById("outdated").hidden = false;
    }
    await (await workers?.getRegistration())?.update();
  } catch {
    // The network is off, which is what the page is made for.
  }
}
