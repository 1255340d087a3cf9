// The one place where text becomes elements.
import DOMPurify from "dompurify";

const prose = "p br hr h1 h2 h3 h4 h5 h6 strong em del a code pre blockquote ul ol li table thead tbody tr th td";

/** The addresses that a link may have. */
export const linkable = /^(?:https?:\/\/|mailto:)/i;

DOMPurify.addHook("afterSanitizeAttributes", (node) => {
  if (node.tagName === "A" && node.hasAttribute("href")) {
    node.setAttribute("target", "_blank");
    node.setAttribute("rel", "noopener noreferrer");
  }
});

/** Keeps the elements of prose, and links to other sites. Nothing in the result loads anything or has a class. */
export function proseOf(html: string): DocumentFragment {
  return (
    DOMPurify.sanitize(html, {
      ALLOWED_TAGS: prose.split(" "),
      ALLOWED_ATTR: ["href", "title", "align", "start", "data-language"],
      ADD_URI_SAFE_ATTR: ["align", "start", "data-language"],
      ALLOW_DATA_ATTR: false,
      ALLOW_ARIA_ATTR: false,
      ALLOWED_URI_REGEXP: linkable,
      RETURN_DOM_FRAGMENT: true,
    }) ?? new DocumentFragment()
  );
}

/** Keeps the spans of the highlighter. */
export function spansOf(html: string): DocumentFragment {
  return (
    DOMPurify.sanitize(html, { ALLOWED_TAGS: ["span"], ALLOWED_ATTR: ["class"], RETURN_DOM_FRAGMENT: true }) ??
    new DocumentFragment()
  );
}
