// Whether anybody is looking. A hidden page makes no calls: it holds none of the
// browser's few connections, and the daemon knows to send a push instead.
import { signal } from "@preact/signals";

export const visible = signal(!document.hidden);

/** Fires when waiting is pointless: the page is shown again, or the network is back. */
const wakes = new EventTarget();

export function wake(): void {
  wakes.dispatchEvent(new Event("wake"));
}

document.addEventListener("visibilitychange", () => {
  visible.value = !document.hidden;
  wake();
});
addEventListener("online", wake);

/** Waits for a time, or until the next wake. */
export function rest(ms: number): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      wakes.removeEventListener("wake", done);
      resolve();
    };
    const timer = setTimeout(done, ms);
    wakes.addEventListener("wake", done);
  });
}
