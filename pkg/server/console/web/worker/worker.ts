// The service worker: it lets the page open while the daemon is out of reach, and shows pushes.
// It never sees the token, and keeps only the page's own files.
declare const self: ServiceWorkerGlobalScope;
/** The files of the first load, and a name for this build. build.ts sets both. */
declare const SHELL: string[];
declare const VERSION: string;

const patienceMs = 4000;

self.addEventListener("install", (event) => {
  event.waitUntil(
    caches
      .open(VERSION)
      .then((cache) => cache.addAll(SHELL))
      .then(() => self.skipWaiting()),
  );
});

self.addEventListener("activate", (event) => {
  const forgetOld = async () => {
    const old = (await caches.keys()).filter((name) => name !== VERSION);
    await Promise.all(old.map((name) => caches.delete(name)));
  };
  event.waitUntil(forgetOld().then(() => self.clients.claim()));
});

self.addEventListener("fetch", (event) => {
  const address = event.request.url.split("#")[0] ?? "";
  if (address === self.registration.scope) {
    event.respondWith(newest("./"));
  } else if (address === self.registration.scope + "icon.svg") {
    event.respondWith(newest("icon.svg"));
  } else if (address.startsWith(self.registration.scope + "assets/")) {
    event.respondWith(caches.match(event.request, { ignoreVary: true }).then((kept) => kept ?? fetch(event.request)));
  }
});

/** Prefers the daemon's file, which may be newer. A proxy in front of a stopped daemon answers with an error. */
async function newest(file: string): Promise<Response> {
  const kept = await caches.match(file, { ignoreVary: true });
  if (!kept) return fetch(file);
  try {
    const fresh = await fetch(file, { signal: AbortSignal.timeout(patienceMs) });
    return fresh.ok ? fresh : kept;
  } catch {
    return kept;
  }
}

const words: Record<string, [title: string, body: string]> = {
  question: ["An agent needs you", "A question is waiting for your answer."],
  finished: ["An agent has finished", "Open it to see what it did."],
  stopped: ["An agent has stopped", "Open it to see why."],
  test: ["Notifications work", "Questions and finished runs will arrive like this."],
};

self.addEventListener("push", (event) => {
  const { kind = "", route = "/" } = (event.data?.json() ?? {}) as { kind?: string; route?: string };
  const [title, body] = words[kind] ?? ["Palyra", "Something has happened."];
  // Without renotify, a reminder would take its question's place in silence.
  const options = { body, tag: route, renotify: true, data: route, icon: "icon-192.png" };
  event.waitUntil(self.registration.showNotification(title, options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(String(event.notification.data)));
});

async function open(route: string): Promise<void> {
  const [shown] = await self.clients.matchAll({ type: "window" });
  if (shown) {
    shown.postMessage({ route });
    await shown.focus();
  } else {
    await self.clients.openWindow(`${self.registration.scope}#${route}`);
  }
}

export {};
