// Signing this browser in and out, and its service worker and notifications.
import { batch } from "@preact/signals";
import { consoleService, refused, token } from "./api.ts";
import { refresh } from "./overview.ts";
import { go } from "./router.ts";
import { forgetAll, stored } from "./storage.ts";

const installed = matchMedia("(display-mode: standalone)").matches;

function deviceName(): string {
  const first = (names: Record<string, RegExp>) => Object.entries(names).find(([, sign]) => sign.test(navigator.userAgent))?.[0];
  const browser = first({ Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /Safari/ }) ?? "A browser";
  const system = first({ iPhone: /iPhone/, iPad: /iPad/, Android: /Android/, Mac: /Mac/, Windows: /Windows/, Linux: /Linux/ });
  return (installed ? "The app" : browser) + (system ? ` on ${system}` : "");
}

/** Exchanges a link, or its code as somebody typed it, for this device's token. */
export async function signIn(typed: string): Promise<void> {
  const letters = (typed.split("/").at(-1) ?? "").toUpperCase().replace(/[^A-Z0-9]/g, "");
  const code = letters.replaceAll("0", "O").replaceAll("1", "I").replaceAll("8", "B"); // a code has none of these digits
  const { secret } = await consoleService.pairDevice(
    { name: deviceName(), secret: token.value },
    { headers: { Authorization: `Bearer ${code}` }, timeoutMs: 30_000 },
  );
  batch(() => {
    token.value = secret;
    refused.value = false;
  });
  refresh();
}

export function forgetDevice(): void {
  forgetAll();
  location.reload();
}

interface TrustedTypes {
  createPolicy(name: string, rules: { createScriptURL: () => string }): { createScriptURL: (url: string) => string };
}

/** Absent where the page is not on HTTPS or localhost. */
const workers = (navigator as Partial<Navigator>).serviceWorker;

export async function startWorker(): Promise<void> {
  if (!workers) return;
  workers.addEventListener("message", (event: MessageEvent<{ route: string }>) => go(event.data.route));
  const script = "worker.js";
  const policy = (window as { trustedTypes?: TrustedTypes }).trustedTypes?.createPolicy("worker", {
    createScriptURL: () => script,
  });
  await workers.register(policy?.createScriptURL(script) ?? script);
  // A browser may replace a subscription at any time.
  if (token.value && wantsPush.value && Notification.permission === "granted") await subscribe();
}

const wantsPush = stored("push", false);

/** Says why this browser cannot get notifications, or returns "". */
export function pushObstacle(): string {
  if (workers && "PushManager" in window) {
    return Notification.permission === "denied"
      ? "Notifications are blocked for this site. Allow them in the browser's settings."
      : "";
  }
  return /iPhone|iPad/.test(navigator.userAgent)
    ? "First choose Share, then Add to Home Screen. Open the app from there, and sign in with a code from `palyra console --phone`."
    : "This browser has no Web Push here. It needs HTTPS or localhost, and a window that is not private.";
}

async function subscribe(): Promise<void> {
  const [{ pushManager }, { publicKey }] = await Promise.all([navigator.serviceWorker.ready, consoleService.getPushKey({})]);
  const old = await pushManager.getSubscription();
  const oldKey = old?.options.applicationServerKey;
  if (oldKey && new Uint8Array(oldKey).join() !== publicKey.join()) await old.unsubscribe();
  const made = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey.slice() });
  const key = (name: PushEncryptionKeyName) => new Uint8Array(made.getKey(name) ?? new ArrayBuffer(0));
  await consoleService.setPushSubscription({
    subscription: { endpoint: made.endpoint, p256dh: key("p256dh"), auth: key("auth") },
  });
}

/** It must be called from a tap, or a phone does not ask. */
export async function turnPushOn(): Promise<void> {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser did not allow notifications. Allow them in its settings for this site, and try again.");
  }
  await subscribe();
  wantsPush.value = true;
}

export async function turnPushOff(): Promise<void> {
  await consoleService.setPushSubscription({});
  wantsPush.value = false;
  await (await (await navigator.serviceWorker.ready).pushManager.getSubscription())?.unsubscribe();
}
