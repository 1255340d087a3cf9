import { Marked, type TokenizerExtension } from "marked";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { linkable, proseOf } from "./sanitize.ts";

const escape = (text: string) => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Keeps the marks that Markdown would take out of 3~5, 2*3*4, __init__.py or a pattern of files. */
const plainMarks: TokenizerExtension = {
  name: "plainMarks",
  level: "inline",
  tokenizer(source, earlier) {
    const inWord = /[A-Za-z\d/)]$/.test(earlier.at(-1)?.raw ?? "");
    const raw = (/^(?:~(?!~)|__+|\*(?=\.))/.exec(source) ?? (inWord ? /^\*+(?=[!-)+-~])/.exec(source) : null))?.[0];
    return raw ? { type: "text", raw, text: raw } : undefined;
  },
};

const markdown = new Marked({
  breaks: true,
  extensions: [plainMarks],
  renderer: {
    // HTML that a model writes is shown as it was written.
    html: ({ text, block }) => (block ? `<pre><code>${escape(text.trimEnd())}</code></pre>` : escape(text)),
    // An image's address could carry data away unasked, so it becomes a link.
    image: ({ href, text }) => `<a href="${escape(href)}">Image: ${escape(text || href)}</a>`,
    // A link to a file opens nothing here, so its address is shown.
    link({ href, text, tokens }) {
      if (linkable.test(href)) return false;
      return this.parser.parseInline(tokens) + (text.includes(href) ? "" : ` (${escape(href)})`);
    },
    // In a list of sources, a definition is meant to be read.
    def: ({ tag, href }) => `<p>[${escape(tag)}]: <a href="${escape(href)}">${escape(href)}</a></p>`,
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    code: ({ text, lang = "" }) => `<pre><code data-language="${escape(lang.split(" ")[0] ?? "")}">${escape(text)}</code></pre>`,
  },
});

/** How long text must stand still before its code is coloured, so that a stream is not coloured at every piece. */
const settleMs = 120;

/** The most characters of a table's cell that stay on one line. */
const shortCell = 16;

async function colour(root: HTMLElement): Promise<void> {
  const blocks = [...root.querySelectorAll<HTMLElement>("pre > code")].filter((code) => code.dataset.language);
  if (!blocks.length) return;
  const { highlight } = await import("./highlight.ts");
  for (const code of blocks) {
    const spans = highlight(code.textContent, code.dataset.language ?? "");
    if (spans) code.replaceChildren(spans);
  }
}

/** Replaces only the blocks that have changed, so that a selection and the colours of code outlast a stream. */
function update(root: HTMLElement, fresh: Element[], drawn: Element[]): void {
  const same = fresh.findIndex((block, at) => !block.isEqualNode(drawn[at] ?? null));
  const keep = same < 0 ? fresh.length : same;
  while (root.children.length > keep) root.lastElementChild?.remove();
  root.append(...fresh.slice(keep).map((block) => block.cloneNode(true)));
}

export function Markdown({ text }: { text: string }): JSX.Element {
  const root = useRef<HTMLDivElement>(null);
  const drawn = useRef<Element[]>([]);
  useLayoutEffect(() => {
    const element = root.current;
    if (!element) return undefined;
    const blocks = proseOf(markdown.parse(text, { async: false }));
    for (const scrolls of blocks.querySelectorAll("pre, table")) scrolls.setAttribute("tabindex", "0");
    for (const cell of blocks.querySelectorAll("th, td")) cell.className = cell.textContent.length > shortCell ? "long" : "short";
    const fresh = [...blocks.children];
    update(element, fresh, drawn.current);
    drawn.current = fresh;
    const timer = setTimeout(() => void colour(element).catch(() => undefined), settleMs); // plain code is still readable
    return () => clearTimeout(timer);
  }, [text]);
  return <div class="prose" ref={root} />;
}
