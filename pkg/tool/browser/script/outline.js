// The outline of one frame. This file and actions.js are the body of one
// function, which runs once for each document, in an isolated world.

/** @type {Map<number, WeakRef<Element>>} */
const elements = new Map();
/** @type {WeakMap<Element, number>} */
const refs = new WeakMap();
/** Fields that have held a password, even if the page now shows it. @type {WeakSet<Element>} */
const secret = new WeakSet();
/** Refs count up through a whole session, so that an old one never names a new element. */
let next = 0;

/** @param {Element} el @returns {number} */
function refOf(el) {
  if (!refs.has(el)) {
    refs.set(el, next);
    elements.set(next++, new WeakRef(el));
  }
  return refs.get(el);
}

/** @param {string} list @returns {Set<string>} */
const words = (list) => new Set(list.split(" "));
const controls = words("link button textbox searchbox checkbox radio combobox listbox slider spinbutton switch tab menuitem menuitemcheckbox menuitemradio option treeitem file clickable iframe");
const namedByContent = words("link button checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option heading clickable");
const silent = words("none presentation generic rowgroup paragraph");
const skipped = words("script style noscript template head datalist");
/** @type {Record<string, string>} */
const tagRoles = {
  __proto__: null, button: "button", summary: "button", textarea: "textbox", select: "combobox", img: "img", iframe: "iframe", frame: "iframe",
  nav: "navigation", main: "main", aside: "complementary", form: "form", dialog: "dialog", fieldset: "group", article: "article", progress: "progressbar",
  ul: "list", ol: "list", li: "listitem", table: "table", tr: "row", td: "cell", th: "cell", canvas: "canvas", video: "video",
  h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading",
};
/** @type {Record<string, string>} */
const inputRoles = { button: "button", submit: "button", reset: "button", image: "button", checkbox: "checkbox", radio: "radio", range: "slider", file: "file" };

/** @param {string | null | undefined} s @returns {string} */
const squeeze = (s) => (s ?? "").replace(/\s+/g, " ").trim();
/** @param {string} s @param {number} most @returns {string} */
const clip = (s, most) => (s.length > most ? s.slice(0, most).replace(/\S{1,100}$/, "") + "…" : s);

/** The children as they are drawn, through shadow roots and slots. @param {Element} el @returns {Iterable<Node>} */
function childrenOf(el) {
  if (el.localName === "details" && !el.open) return el.querySelectorAll(":scope > summary");
  const assigned = el instanceof HTMLSlotElement ? el.assignedNodes() : [];
  return assigned.length ? assigned : (el.shadowRoot ?? el).childNodes;
}

/** @param {Element} el @returns {string} */
function roleOf(el) {
  const given = el.getAttribute("role")?.match(/[a-z]+/)?.[0];
  if (given && !silent.has(given) && tagRoles[el.localName] !== "iframe") return given;
  if (el.localName === "input") return inputRoles[el.type] ?? "textbox";
  if (el.localName === "a" && el.hasAttribute("href")) return "link";
  if (el.isContentEditable === true && !el.parentElement?.isContentEditable) return "textbox";
  const role = tagRoles[el.localName] ?? "";
  return given && !controls.has(role) ? "" : role;
}

/** The text inside an element, without the values of fields. @param {Node} node @returns {string} */
function contentOf(node) {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element) || skipped.has(node.localName) || node.matches("select,textarea,[aria-hidden=true]")) return "";
  const { display } = getComputedStyle(node);
  if (display === "none") return "";
  const inner = node.getAttribute("aria-label") || node.getAttribute("alt") || Array.from(childrenOf(node), contentOf).join("");
  return display === "inline" && node.localName !== "br" ? inner : ` ${inner} `;
}

/** @param {Element} el @param {string} role @returns {string} */
function nameOf(el, role) {
  const labels = el.ariaLabelledByElements?.length ? el.ariaLabelledByElements : el.ariaLabel ? [] : (el.labels ?? []);
  const name = squeeze(Array.from(labels, (label) => contentOf(label) || label.textContent).join(" ")) || el.getAttribute("aria-label") || el.getAttribute("alt") ||
    (el.localName === "input" && role === "button" && (el.value || el.type)) || (namedByContent.has(role) && squeeze(contentOf(el))) ||
    el.getAttribute("placeholder") || el.getAttribute("title") || (controls.has(role) && el.getAttribute("name"));
  return squeeze(name || "");
}

/** @param {Element} el @returns {boolean} */
function isSecret(el) {
  if (el.type === "password" || /password/.test(el.getAttribute("autocomplete") ?? "")) secret.add(el);
  return secret.has(el);
}

/** @param {Element} el @returns {boolean} */
const isDisabled = (el) => el.matches(":disabled") || el.closest("[aria-disabled=true]") !== null;

/** What follows a control's name: its state, and its value or address. @param {Element} el @param {string} role @returns {string} */
function stateOf(el, role) {
  let state = "";
  if (el.checked === true || el.ariaChecked === "true") state += " checked";
  if (el.ariaSelected === "true") state += " selected";
  if (el.ariaPressed === "true") state += " pressed";
  if (el.ariaInvalid === "true") state += " invalid";
  if (el.ariaExpanded === "true" || (el.localName === "summary" && el.parentElement?.open)) state += " expanded";
  if (isDisabled(el)) state += " disabled";
  if (el instanceof HTMLSelectElement) {
    const labels = (/** @type {Iterable<HTMLOptionElement>} */ all) => Array.from(all, (o) => squeeze(o.label)).join(" | ");
    return `${state} = ${JSON.stringify(labels(el.selectedOptions))} of ${clip(labels(el.options), 600)}`;
  }
  if (el instanceof HTMLAnchorElement && el.href) return `${state} ${clip(el.origin === location.origin ? el.href.slice(el.origin.length) : el.href, 200)}`;
  if (role === "file") return el.files?.length ? `${state} = ${JSON.stringify(Array.from(el.files, (f) => f.name).join(", "))}` : state;
  const value = el.matches("input,textarea") ? (["button", "checkbox", "radio"].includes(role) ? "" : el.value) : role === "textbox" ? el.innerText.trim() : el.ariaValueNow;
  if (isSecret(el)) return `${state} password${value ? ", filled" : ""}`;
  return value ? `${state} = ${JSON.stringify(clip(value, 1000))}` : state;
}

/** @typedef {{head: string, kids: Item[], frame?: number} | string} Item A string is a run of text, and "\n" ends one. */

/**
 * Adds what a node shows to a list of items.
 * @param {Node} node @param {Item[]} out
 * @param {{text: boolean, pointer: boolean, named: boolean}} above whether text shows there, the cursor is a hand, and a name holds the text already
 */
function visit(node, out, above) {
  if (node instanceof Text && above.text && !above.named) out.push(node.data.replace(/\n/g, " "));
  if (!(node instanceof Element) || skipped.has(node.localName) || node.ariaHidden === "true") return;
  const style = getComputedStyle(node);
  if (style.display === "none" && !node.matches("input[type=file]")) return;
  const shown = style.visibility === "visible", pointer = style.cursor === "pointer";
  const labels = node instanceof HTMLLabelElement && node.control !== null && node.control.checkVisibility();
  let role = shown ? roleOf(node) : "";
  if (shown && !controls.has(role) && !labels && ((pointer && !above.pointer) || node.hasAttribute("onclick"))) role = "clickable";
  const here = { text: shown, pointer, named: above.named || labels };
  const descend = (/** @type {Item[]} */ into) => { for (const child of childrenOf(node)) visit(child, into, here); };
  if (node.localName === "pre" && shown && !above.named && !node.querySelector("a,button,input,textarea")) {
    for (const line of node.innerText.split("\n")) out.push("\n", line, "\n");
  } else if (role === "" || role === "cell" || (above.named && !controls.has(role))) {
    const gap = role === "cell" ? " " : style.display.startsWith("inline") || style.display === "contents" ? (node.localName === "br" ? "\n" : "") : "\n";
    out.push(role === "cell" && node.previousElementSibling ? " | " : gap);
    descend(out);
    out.push(gap);
  } else {
    const name = nameOf(node, role), long = name.length > 200 && namedByContent.has(role);
    if (role === "img" && !name) return;
    const item = { head: role === "heading" && /^h\d$/.test(node.localName) ? node.localName : role, kids: [] };
    if (name) item.head += " " + JSON.stringify(clip(name, long ? 60 : 200));
    if (controls.has(role)) item.head += ` [e${refOf(node)}]${stateOf(node, role)}`;
    here.named = namedByContent.has(role) && !long;
    if (role === "iframe") item.frame = refOf(node);
    else if (!node.matches("select,textarea") && role !== "textbox") descend(item.kids);
    out.push(item);
  }
}

/** Joins runs of text, and drops containers that add nothing. @param {Item[]} items @returns {Item[]} */
function tidy(items) {
  const out = [];
  let run = "";
  const flush = () => {
    if (/[^\s|]/.test(run)) out.push(squeeze(run));
    run = "";
  };
  for (const item of items) {
    if (typeof item === "string") {
      if (item === "\n") flush();
      else run += item;
      continue;
    }
    flush();
    item.kids = tidy(item.kids);
    if (item.head === "listitem" && item.kids.length === 1) out.push(item.kids[0]);
    else if (item.kids.length || item.head.includes(" ") || item.head === "canvas" || item.head === "video") out.push(item);
  }
  flush();
  return out;
}

/** @param {{most: number}} args @returns {{title: string, lines: string[], frames: Record<number, number>}} */
function outline({ most }) {
  const items = [], lines = [], frames = {};
  for (const [ref, el] of elements) if (!el.deref()) elements.delete(ref);
  const root = document.querySelector("dialog:modal") ?? document.documentElement;
  if (root) visit(root, items, { text: true, pointer: false, named: false });
  /** Text is quoted, so that a page cannot pass it off as an element. @param {Item} item @param {string} indent */
  const write = (item, indent) => {
    if (lines.length >= most) return;
    if (typeof item === "string") return void lines.push(indent + JSON.stringify(clip(item, 1 << 18)));
    if (item.frame) frames[lines.length] = item.frame;
    const inline = item.kids.length === 1 && typeof item.kids[0] === "string";
    lines.push(indent + item.head + (inline ? ": " + JSON.stringify(clip(item.kids[0], 1 << 18)) : ""));
    if (!inline) for (const kid of item.kids) write(kid, indent + " ");
  };
  for (const item of tidy(items)) write(item, "");
  if (lines.length >= most) lines.push("The rest is cut (browser.MaxOutlineLines).");
  return { title: document.title, lines, frames };
}
