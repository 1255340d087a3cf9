import { effect, signal } from "@preact/signals";
import { stored } from "./storage.ts";

export type Theme = "system" | "light" | "dark";

export const theme = stored<Theme>("theme", "system");

export function keepTheme(): void {
  const media = matchMedia("(prefers-color-scheme: dark)");
  const systemIsDark = signal(media.matches);
  media.addEventListener("change", () => (systemIsDark.value = media.matches));
  effect(() => {
    const dark = theme.value === "system" ? systemIsDark.value : theme.value === "dark";
    const root = document.documentElement;
    root.dataset.theme = dark ? "dark" : "light";
    document.querySelector("meta[name=theme-color]")?.setAttribute("content", getComputedStyle(root).getPropertyValue("--page"));
  });
}
