// The frame around every screen: a sidebar on a desk, and a bar of tabs on a phone.
import { Brain, CalendarClock, ChartColumn, House, Plus, Settings } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { idOf } from "../api.ts";
import { titleOf } from "../format.ts";
import { needsYou, overview, trouble, workOf } from "../overview.ts";
import { go, route } from "../router.ts";
import { Said } from "./parts.tsx";
import { StateMark } from "./State.tsx";

const places = [
  { name: "", label: "Home", Icon: House },
  { name: "routines", label: "Routines", Icon: CalendarClock },
  { name: "memory", label: "Memory", Icon: Brain },
  { name: "usage", label: "Usage", Icon: ChartColumn },
  { name: "settings", label: "Settings", Icon: Settings },
];

/** The field of the last key, until the user is done with it. If that is taken away in mid-word, the rest is no shortcut. */
let typedIn: Element | null = null;
addEventListener("pointerdown", () => (typedIn = null));

/** No key answers a question: a stray one must never allow anything. */
function onKey(event: KeyboardEvent): void {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key === "Enter" || event.key === "Escape") typedIn = null;
  else if (event.target !== document.body) typedIn = typing || null;
  if (typing || typedIn?.isConnected === false || event.ctrlKey || event.metaKey || event.altKey) return;
  const oldest = overview.value?.questions[0];
  const to = { h: "/", n: "/new", "/": "/?search", q: oldest && `/questions/${idOf(oldest.id)}` }[event.key];
  if (!to) return;
  event.preventDefault();
  go(to);
  if (event.key === "/") document.querySelector<HTMLElement>("input[type=search]")?.focus();
}

function Recent({ open }: { open: string }): JSX.Element | null {
  const recent = overview.value?.recent ?? [];
  if (!recent.length) return null;
  return (
    <nav class="recent" aria-label="Recent sessions">
      <p class="overline">Sessions</p>
      {recent.map((session) => {
        const id = idOf(session.id);
        return (
          <a key={id} href={`#/sessions/${id}`} class={workOf(id)?.unseen ? "unseen" : ""} aria-current={id === open && "page"}>
            <StateMark state={session.state} />
            <span class="clip">{titleOf(session)}</span>
          </a>
        );
      })}
    </nav>
  );
}

export function Shell({ children }: { children: ComponentChildren }): JSX.Element {
  const [name = "", id = ""] = route.value.path;
  const main = useRef<HTMLElement>(null);
  const waiting = needsYou.value;
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
  }, [name, id]);
  useEffect(() => {
    (navigator as Partial<Navigator>).setAppBadge?.(waiting).catch(() => undefined); // only an installed app has a badge
  }, [waiting]);
  return (
    <div class={`shell ${name === "sessions" || name === "questions" ? "deep" : ""}`}>
      <aside class="side" aria-label="Palyra">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" />
          Palyra
        </a>
        <a class="button new" href="#/new">
          <Plus />
          New session
        </a>
        <nav class="places" aria-label="Main">
          {places.map((place) => (
            <a key={place.name} href={`#/${place.name}`} aria-current={place.name === name && "page"}>
              <place.Icon />
              <span>{place.label}</span>
              {!place.name && waiting > 0 && <span class="badge">{waiting}</span>}
            </a>
          ))}
        </nav>
        <Recent open={name === "sessions" ? id : ""} />
      </aside>
      <main ref={main} tabIndex={-1}>
        {trouble.value && (
          <p class="banner" role="status">
            <Said text={trouble.value} />
          </p>
        )}
        {children}
      </main>
    </div>
  );
}
