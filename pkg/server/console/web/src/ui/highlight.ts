// Loaded when there is first code to colour.
import hljs from "highlight.js/lib/common";
import { spansOf } from "./sanitize.ts";

/** Longer text stays plain, since a grammar can take far more than linear time. */
const mostCharacters = 30_000;

export interface Token {
  text: string;
  style: string;
}

/** Returns code as spans, or nothing for a language that is not known. A file's extension will do as its name. */
export function highlight(code: string, language: string): DocumentFragment | undefined {
  if (code.length > mostCharacters || !hljs.getLanguage(language)) return undefined;
  // In a span, because a parser drops the white space that a document begins with.
  return spansOf(`<span>${hljs.highlight(code, { language, ignoreIllegals: true }).value}</span>`);
}

/** Colours lines together, so that a comment can span several, and returns each one's tokens. */
export function highlightLines(lines: string[], language: string): Token[][] | undefined {
  const spans = highlight(lines.join("\n"), language);
  if (!spans) return undefined;
  const result: Token[][] = [[]];
  const walker = document.createTreeWalker(spans, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const style = node.parentElement?.className ?? "";
    (node.nodeValue ?? "").split("\n").forEach((text, at) => {
      if (at > 0) result.push([]);
      if (text) result.at(-1)?.push({ text, style });
    });
  }
  return result;
}
