/** @typedef {{version: number, title: string, closed: boolean, state: Record<string, unknown>, body: string}} Update */

addEventListener("DOMContentLoaded", () => {
  const frame = /** @type {HTMLIFrameElement} */ (document.querySelector("iframe"));
  const heading = /** @type {HTMLElement} */ (document.querySelector("h1"));
  const status = /** @type {HTMLElement} */ (document.getElementById("status"));
  const events = new EventSource("events");
  /** @type {Update | undefined} */
  let shown;

  /** @param {string} word */
  const report = (word) => { status.textContent = shown ? `version ${shown.version}, ${word}` : word; };
  const sendState = () => { if (shown) frame.contentWindow?.postMessage(shown.state, "*"); };

  // Nothing that the frame sends is listened to.
  frame.addEventListener("load", sendState);
  events.onopen = () => report("live");
  events.onerror = () => report(events.readyState === EventSource.CLOSED ? "the link has ended" : "reconnecting");
  events.onmessage = (/** @type {MessageEvent<string>} */ event) => {
    const before = shown;
    shown = /** @type {Update} */ (JSON.parse(event.data));
    document.title = heading.textContent = shown.title;
    if (shown.body === before?.body) sendState();
    else frame.src = "frame";
    report(shown.closed ? "closed" : "live");
    if (shown.closed) events.close();
  };
});
