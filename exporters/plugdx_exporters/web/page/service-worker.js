// Keeps one version of the page for offline use. The exporter prepends VERSION and FILES.
//
// Every address but the page's own names its content, so a saved file is never out of date. The
// page itself is asked of the network first, and it decides which version is loaded.

const PAGE = self.registration.scope;
const PREFIX = `plugdx ${PAGE} `;
const CACHE = PREFIX + VERSION;
const PATIENCE_MS = 5000;

self.addEventListener("install", (event) => event.waitUntil(save().then(() => self.skipWaiting())));

self.addEventListener("activate", (event) =>
  event.waitUntil(forgetOthers().then(() => self.clients.claim())),
);

self.addEventListener("fetch", (event) => {
  const url = event.request.url.split("#")[0];
  const isPage = [PAGE, `${PAGE}index.html`].includes(url.split("?")[0]);
  if (isPage && event.request.mode === "navigate") event.respondWith(page(event));
  else if (Object.hasOwn(FILES, url.slice(PAGE.length))) event.respondWith(file(url));
});

self.addEventListener("message", (event) => {
  if (event.data === "take over") return self.skipWaiting();
  const answer = (saved) => event.source.postMessage({ version: VERSION, saved });
  // A browser short of space may have emptied the cache.
  event.waitUntil(
    save().then(
      () => answer(true),
      () => answer(false),
    ),
  );
});

/** The page is saved last, so it opens offline only when all that it needs is there. */
async function save() {
  const cache = await caches.open(CACHE);
  const saving = Object.entries(FILES).map(async ([address, integrity]) => {
    if (await cache.match(address)) return;
    await cache.put(
      address,
      (await caches.match(address)) ?? (await fetch(address, { integrity })),
    );
  });
  await Promise.all(saving);
  if (await cache.match(PAGE)) return;
  const response = await fetch("index.html", { cache: "no-store" });
  if (!(await isThisVersion(response))) throw new Error("another version has been published");
  // A copy, since a response that came by redirect cannot answer a navigation.
  await cache.put(PAGE, new Response(response.body, response));
}

async function forgetOthers() {
  const others = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(others.map((name) => caches.delete(name)));
}

async function page(event) {
  const saved = await caches.match(PAGE, { cacheName: CACHE });
  const published = publishedPage(event.request);
  if (!saved) return published;
  event.waitUntil(published.catch(() => {}));
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, saved));
  const response = await Promise.race([published, late]).catch(() => saved);
  return response.status >= 500 ? saved : response;
}

/** Once this version is seen to be replaced or withdrawn, it never opens again. */
async function publishedPage(request) {
  const response = await fetch(request.url, { cache: "no-store", redirect: "manual" });
  if (response.ok ? !(await isThisVersion(response)) : [404, 410].includes(response.status)) {
    await (await caches.open(CACHE)).delete(PAGE);
  }
  return response;
}

async function isThisVersion(response) {
  return (await response.clone().text()).includes(VERSION);
}

async function file(url) {
  return (await caches.match(url, { cacheName: CACHE })) ?? fetch(url);
}
