// Finding elements, and acting on them. A thrown string is an error for the caller to read.

/** @typedef {{x?: number, y?: number, wait?: string, stale?: boolean}} Spot */

/** @param {number} ref @returns {Element | undefined} */
function element(ref) {
  const el = elements.get(ref)?.deref();
  return el?.isConnected ? el : undefined;
}

/** @param {number} ref @returns {Element} */
function live(ref) {
  if (!element(ref)) throw "the element has just left the page; observe again";
  return element(ref);
}

/** Resolves after the next frame, or soon in a frame that is not being drawn. @returns {Promise<boolean>} */
const drawn = () => new Promise((done) => {
  requestAnimationFrame(() => setTimeout(done, 0, true));
  setTimeout(done, 100, false);
});

/** @param {Element} el @returns {DOMRect | undefined} */
const boxOf = (el) => Array.from(el.getClientRects()).find((r) => r.width > 0 && r.height > 0);
/** @param {Element} el @returns {boolean} */
const isVisible = (el) => el.checkVisibility({ visibilityProperty: true }) && boxOf(el) !== undefined;

/** @param {Document | ShadowRoot} root @param {string} selector @returns {Element[]} */
function queryDeep(root, selector) {
  const hosts = Array.from(root.querySelectorAll("*")).filter((el) => el.shadowRoot);
  return [...root.querySelectorAll(selector), ...hosts.flatMap((el) => queryDeep(el.shadowRoot, selector))];
}

/** @param {{selector: string}} args @returns {{ref?: number, frames?: number[]}} */
function find({ selector }) {
  let all;
  try {
    all = queryDeep(document, selector);
  } catch {
    throw `${JSON.stringify(selector)} is neither a ref such as e12 nor a CSS selector`;
  }
  const shown = all.filter(isVisible);
  if (shown.length > 1) throw `${selector} matches ${shown.length} elements; use a ref from the outline, or a narrower selector`;
  return all.length ? { ref: refOf(shown[0] ?? all[0]) } : { frames: queryDeep(document, "iframe,frame").map(refOf) };
}

/** Says what is in the way of an element at a point, if anything. @param {Element} el @param {number} x @param {number} y @returns {string} */
function obstacle(el, x, y) {
  let hit = document.elementFromPoint(x, y);
  for (let inner; (inner = hit?.shadowRoot?.elementFromPoint(x, y)) && inner !== hit; ) hit = inner;
  if (!hit) return "is out of view; scroll to it";
  for (let n = hit; n; n = n.assignedSlot ?? n.parentNode ?? n.host) if (n === el || n.control === el) return "";
  if (hit === el.getRootNode().host) return ""; // its text is slotted in
  return `is covered by <${hit.localName}> ${JSON.stringify(clip(squeeze(contentOf(hit)), 60))} [e${refOf(hit)}]; close or dismiss that first`;
}

/** @param {Element} el @returns {Promise<boolean>} */
async function isStill(el) {
  const before = JSON.stringify(boxOf(el));
  await drawn();
  if (el.getAnimations().length) await drawn(); // an animation's first frame shows no movement
  return before !== undefined && before === JSON.stringify(boxOf(el));
}

/** @param {{ref: number, need: string}} args @returns {Promise<Spot>} */
async function probe({ ref, need }) {
  const target = element(ref);
  if (!target || need === "present") return { stale: !target };
  // A styled checkbox hides its input, and is used through its label.
  const styled = target.matches("[type=checkbox],[type=radio]") && !(boxOf(target)?.width > 2);
  const el = (styled && target.labels?.[0]) || target;
  if (!isVisible(el)) return { wait: "is not visible; open what holds it, or observe again" };
  if (need === "visible") return {};
  if (need === "usable" && isDisabled(target)) return { wait: "is disabled; do first what the page needs to enable it" };
  const middle = () => {
    const r = boxOf(el);
    return { x: (Math.max(r.left, 0) + Math.min(r.right, innerWidth)) / 2, y: (Math.max(r.top, 0) + Math.min(r.bottom, innerHeight)) / 2 };
  };
  if (window !== top || obstacle(el, middle().x, middle().y)) el.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  if (!(await isStill(el))) return { wait: "keeps moving; wait for the page to settle" };
  const { x, y } = middle();
  return { x, y, wait: obstacle(el, x, y) };
}

/** Turns a point inside an iframe into one in this frame. @param {{ref: number, x: number, y: number}} args @returns {Promise<Spot>} */
async function lift({ ref, x, y }) {
  const el = element(ref);
  if (!el) return { stale: true };
  // Input finds another process's frame by where it was last drawn, so that must be current.
  if (!(await isStill(el)) || !(await isStill(el))) return { wait: "is in a frame that is hidden or keeps moving" };
  const box = boxOf(el), style = getComputedStyle(el), scale = box.width / el.offsetWidth;
  x = box.left + (x + el.clientLeft + parseFloat(style.paddingLeft)) * scale;
  y = box.top + (y + el.clientTop + parseFloat(style.paddingTop)) * scale;
  return { x, y, wait: obstacle(el, x, y) };
}

/** @param {Element} el */
function announce(el) {
  for (const type of ["input", "change"]) el.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
}

/** @param {{ref: number}} args */
const focus = ({ ref }) => live(ref).focus();

/**
 * Readies a field for typing, and says what it is. A secret is put in here, in one step
 * with the check of its origin, because keys go to whichever frame has the focus by then.
 * @param {{ref: number, text?: string, origin?: string}} args @returns {"text" | "password" | "set" | "secret"}
 */
function fill({ ref, text = "", origin }) {
  const el = live(ref).control ?? live(ref), field = el.matches("textarea") || (el.matches("input") && (el.type === "range" || !inputRoles[el.type]));
  if (!field && !el.isContentEditable) throw "that is not a text field; give the ref of a textbox";
  if (el.readOnly) throw "that field is read-only; look for a control that sets it";
  if (origin && origin !== self.origin) throw `that field belongs to ${self.origin}, not ${origin}, so the secret was not typed`;
  el.focus();
  if (origin) {
    secret.add(el);
    el.style.webkitTextSecurity = "disc";
  }
  if (origin || /^(date|time|month|week|color|range)/.test(el.type ?? "")) {
    el[field ? "value" : "textContent"] = text;
    if (!origin && el.value !== text.toLowerCase() && el.value !== text) throw `that is not a valid ${el.type}; write a date as 2030-01-31, and a time as 13:45`;
    announce(el);
    return origin ? "secret" : "set";
  }
  if (field) el.select();
  else getSelection().selectAllChildren(el);
  return isSecret(el) ? "password" : "text";
}

/** @param {{ref: number, values?: string[]}} args */
function select({ ref, values = [] }) {
  const el = live(ref);
  if (!(el instanceof HTMLSelectElement)) throw "that is not a select element; click it, and then click an option";
  if (!el.multiple && values.length !== 1) throw "that list takes exactly one value";
  const options = Array.from(el.options).filter((o) => !o.disabled);
  const chosen = values.map((value) => {
    const option = options.find((o) => squeeze(o.label) === value) ?? options.find((o) => o.value === value);
    if (!option) throw `there is no option ${JSON.stringify(value)}; there are: ${options.map((o) => o.label).join(" | ")}`;
    return option;
  });
  el.selectedIndex = -1;
  for (const option of chosen) option.selected = true;
  announce(el);
}

/** @param {{ref?: number, x: number, y: number}} args */
function scroll({ ref, x, y }) {
  let el = ref ? live(ref) : document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  if (ref) el.scrollIntoView({ block: "nearest", behavior: "instant" });
  const scrolls = (/** @type {Element} */ e) => /auto|scroll/.test(getComputedStyle(e).overflow) && (y ? e.scrollHeight > e.clientHeight : e.scrollWidth > e.clientWidth);
  while (el && !scrolls(el)) el = el.parentElement ?? el.getRootNode().host;
  (el ?? window).scrollBy({ left: x, top: y, behavior: "instant" });
}

/** @param {{ref: number, files?: {name: string, type: string, content: string | null}[]}} args */
function upload({ ref, files = [] }) {
  const el = live(ref).control ?? live(ref), transfer = new DataTransfer();
  if (!el.matches("input[type=file]:enabled")) throw "that is not an enabled file input; give the ref of a line that starts with file";
  if (files.length > 1 && !el.multiple) throw "that input takes one file";
  for (const { name, type, content } of files) {
    const raw = atob(content ?? ""), bytes = new Uint8Array(raw.length);
    for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
    transfer.items.add(new File([bytes], name, { type }));
  }
  el.files = transfer.files;
  announce(el);
}

/** @returns {string} */
const selection = () => (document.activeElement && isSecret(document.activeElement) ? "" : String(getSelection()));

const functions = { outline, drawn, find, probe, lift, focus, fill, select, scroll, upload, selection };
return {
  ours: true,
  element,
  /** @param {keyof typeof functions} name @param {{next: number}} args @returns {Promise<string>} */
  async run(name, args) {
    next = Math.max(next, args.next);
    return JSON.stringify({ answer: await functions[name](args), next });
  },
};
