// Returns the control that a person would take a name to mean: one that has exactly that name, or else one whose name holds it.
(selector, name) => {
  const within = document.querySelector("dialog[open]") ?? document;
  const nameOf = (control) => (control.ariaLabel ?? control.labels?.[0]?.innerText ?? control.innerText).trim();
  const shown = [...within.querySelectorAll(selector)].filter((control) => control.checkVisibility());
  const ordered = [...shown.filter((control) => control.closest("main")), ...shown];
  const found = ordered.find((control) => nameOf(control) === name) ?? ordered.find((control) => nameOf(control).includes(name));
  return found?.disabled ? undefined : found;
}
