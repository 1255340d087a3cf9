// What the page keeps in the browser: the token, drafts and preferences.
import { signal, type Signal } from "@preact/signals";

const prefix = "palyra.";
const open = new Map<string, { value: Signal<unknown>; initial: unknown }>();

function read<T>(name: string, initial: T): T {
  try {
    const text = localStorage.getItem(prefix + name);
    return text === null ? initial : (JSON.parse(text) as T);
  } catch {
    return initial;
  }
}

function write(name: string, value: unknown, initial: unknown): void {
  const text = JSON.stringify(value);
  try {
    if (text === JSON.stringify(initial)) localStorage.removeItem(prefix + name);
    else localStorage.setItem(prefix + name, text);
  } catch {
    // Storage is full or turned off. The value lasts as long as the page.
  }
}

/** Returns a signal whose value outlasts the page, and is the same in every tab. */
export function stored<T>(name: string, initial: T): Signal<T> {
  const known = open.get(name);
  if (known) return known.value as Signal<T>;
  const value = signal(read(name, initial));
  value.subscribe((now) => write(name, now, initial));
  open.set(name, { value, initial });
  return value;
}

/** Removes everything, when the user signs out. */
export function forgetAll(): void {
  for (const { value, initial } of open.values()) value.value = initial;
  localStorage.clear();
}

addEventListener("storage", ({ key }) => {
  const name = key?.slice(prefix.length) ?? "";
  const known = open.get(name);
  if (known) known.value.value = read(name, known.initial);
});
