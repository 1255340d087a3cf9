import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./api.ts";
import { refresh, returns } from "./overview.ts";
import { visible } from "./presence.ts";

export interface Loaded<T> {
  /** It stays while a reload is under way, and if that fails. */
  value: T | undefined;
  error: string;
  reload: () => void;
}

interface Renewal {
  version?: unknown;
  live?: boolean;
}

const pollMs = 2000;
/** What is slow to load is polled less often: it rests this many times as long as it took. */
const restsPerLoad = 5;

/**
 * Loads what a key names, and again when `version` changes, or after a failure when the daemon is back. What can change
 * with no event to say so is `live`: it is also loaded every so often, while the page is shown.
 */
export function useLoad<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  { version, live = false }: Renewal = {},
): Loaded<T> {
  const [state, setState] = useState<{ key: string; value?: T; error?: string }>({ key });
  const [reloads, setReloads] = useState(0);
  const reload = () => setReloads((count) => count + 1);
  /** The latest load. It has taken no time until it has ended. */
  const latest = useRef<{ version: unknown; tookMs?: number }>({ version });
  useEffect(() => {
    const left = new AbortController();
    const began = performance.now();
    latest.current = { version };
    const end = (outcome: { value: T } | { error: string }) => {
      if (left.signal.aborted) return;
      latest.current.tookMs = performance.now() - began;
      setState((old) => ({ ...(old.key === key && old), key, error: "", ...outcome }));
    };
    load(left.signal).then(
      (value) => end({ value }),
      (error: unknown) => end({ error: messageOf(error) }),
    );
    return () => left.abort();
  }, [key, reloads]);

  // A load that is under way may end first. Were it dropped, nothing would show while versions come faster than answers.
  const polling = live && visible.value;
  useEffect(() => {
    const { tookMs, version: loaded } = latest.current;
    if (tookMs === undefined) return undefined;
    if (loaded !== version) reload();
    if (loaded !== version || !polling) return undefined;
    const timer = setTimeout(reload, Math.max(pollMs, restsPerLoad * tookMs));
    return () => clearTimeout(timer);
  }, [state, version, polling, key, reloads]);

  // One that began before the daemon was lost may never be answered.
  const back = returns.value;
  const seen = useRef(back);
  useEffect(() => {
    if (seen.current !== back && (state.error || latest.current.tookMs === undefined)) reload();
    seen.current = back;
  }, [back]);
  const current = state.key === key ? state : undefined;
  return { value: current?.value, error: current?.error ?? "", reload };
}

/** Returns a value once it has stopped changing. */
export function useSettled<T>(value: T, ms: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}

export interface Action {
  busy: boolean;
  error: string;
  /** Does one thing at a time, so that a double tap does it once. */
  run: (act: () => Promise<unknown>) => void;
  /** Forgets the error. */
  clear: () => void;
}

export function useAction(): Action {
  const [state, setState] = useState({ busy: false, error: "" });
  const busy = useRef(false);
  const finish = (error: string) => {
    busy.current = false;
    setState({ busy: false, error });
    refresh();
  };
  const run = (act: () => Promise<unknown>) => {
    if (busy.current) return;
    busy.current = true;
    setState({ busy: true, error: "" });
    act().then(
      () => finish(""),
      (error: unknown) => finish(messageOf(error)),
    );
  };
  return { ...state, run, clear: () => setState((old) => ({ ...old, error: "" })) };
}

export function useMedia(query: string): boolean {
  const [matches, setMatches] = useState(() => matchMedia(query).matches);
  useEffect(() => {
    const media = matchMedia(query);
    const update = () => setMatches(media.matches);
    media.addEventListener("change", update);
    return () => media.removeEventListener("change", update);
  }, [query]);
  return matches;
}

/** Returns a form's submit handler. */
export function submitting(act: () => void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    act();
  };
}
