// The small parts that every screen is made of.
import { ChevronLeft, CircleAlert, X, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction, type Loaded } from "../hooks.ts";
import { needsYou } from "../overview.ts";

interface Parent {
  children?: ComponentChildren;
}

export function useTitle(title: string): void {
  const waiting = needsYou.value;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · Palyra`;
  }, [title, waiting]);
}

export function Back({ to }: { to: string }): JSX.Element {
  return (
    <a class="button icon quiet back" href={`#${to}`} aria-label="Back">
      <ChevronLeft />
    </a>
  );
}

export function Page(props: Parent & { title: string; lead?: string; back?: string; actions?: ComponentChildren }): JSX.Element {
  useTitle(props.title);
  return (
    <div class="scroller" tabIndex={-1}>
      <div class="page">
        <header class="page-head">
          {props.back && <Back to={props.back} />}
          <div class="grow">
            <h1>{props.title}</h1>
            {props.lead && <p class="faint">{props.lead}</p>}
          </div>
          {props.actions}
        </header>
        {props.children}
      </div>
    </div>
  );
}

export function Section(props: Parent & { title: string; count?: number; action?: ComponentChildren }): JSX.Element {
  const id = useId();
  return (
    <section class="section" aria-labelledby={id}>
      <div class="section-head">
        <h2 id={id}>{props.title}</h2>
        {!!props.count && <span class="count">{props.count}</span>}
        <span class="grow" />
        {props.action}
      </div>
      {props.children}
    </section>
  );
}

/** Shows one of Palyra's own messages, in which `backquotes` mark a command. */
export function Said({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? <code>{part}</code> : part))}</>;
}

export function Problem({ text, retry }: { text: string; retry?: () => void }): JSX.Element | null {
  if (!text) return null;
  return (
    <div class="callout bad" role="alert">
      <CircleAlert />
      <p class="grow">
        <Said text={text} />
      </p>
      {retry && (
        <button type="button" class="small" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Loading({ what = "Loading…" }: { what?: string }): JSX.Element {
  return (
    <p class="loading" role="status">
      <span class="spinner" />
      {what}
    </p>
  );
}

export function Empty({ icon: Icon, title, children }: Parent & { icon?: LucideIcon; title: string }): JSX.Element {
  return (
    <div class="empty">
      {Icon && (
        <span class="emblem">
          <Icon />
        </span>
      )}
      <p class="empty-title">{title}</p>
      {children}
    </div>
  );
}

/** Shows what was loaded, or that it is coming, or why it is not. */
export function Await<T>(props: { of: Loaded<T>; what?: string; children: (value: T) => ComponentChildren }): JSX.Element {
  const { value, error, reload } = props.of;
  return (
    <>
      <Problem text={error} retry={reload} />
      {value === undefined ? !error && <Loading what={props.what} /> : props.children(value)}
    </>
  );
}

export function IconButton(props: { icon: LucideIcon; label: string; disabled?: boolean; onClick: () => void }): JSX.Element {
  return (
    <button
      type="button"
      class="icon quiet"
      aria-label={props.label}
      title={props.label}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <props.icon />
    </button>
  );
}

export function Field({ label, hint, children }: Parent & { label: string; hint?: string }): JSX.Element {
  return (
    <label class="field">
      <span class="label">{label}</span>
      {children}
      {hint && <span class="hint">{hint}</span>}
    </label>
  );
}

export function Check(props: {
  label: string;
  hint: string;
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
}): JSX.Element {
  return (
    <label class="check">
      <input
        type="checkbox"
        disabled={props.disabled}
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      <span class="lines">
        {props.label}
        <span class="hint">{props.hint}</span>
      </span>
    </label>
  );
}

export function Segments<T extends string | number>(props: {
  label: string;
  options: [T, string][];
  value: T;
  onChange: (value: T) => void;
}): JSX.Element {
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {props.options.map(([value, name]) => (
        <button type="button" key={value} aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {name}
        </button>
      ))}
    </div>
  );
}

/** A modal dialog, which on a phone is a sheet. The browser keeps the focus in it, and closes it on Escape. */
export function Dialog(props: Parent & { title: string; wide?: boolean; onClose: () => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    return () => {
      if (opener instanceof HTMLElement) queueMicrotask(() => opener.focus());
    };
  }, []);
  return (
    <dialog ref={dialog} class={props.wide ? "wide" : ""} aria-labelledby={id} onClose={props.onClose}>
      <div class="dialog-head">
        <h2 id={id} class="grow">
          {props.title}
        </h2>
        <IconButton icon={X} label="Close" onClick={props.onClose} />
      </div>
      <div class="dialog-body" tabIndex={0}>
        {props.children}
      </div>
    </dialog>
  );
}

/** A button for what cannot be taken back, which asks first. */
export function Confirmed(
  props: Parent & { verb: string; label?: string; question: string; act: () => Promise<unknown> },
): JSX.Element {
  const [asking, setAsking] = useState(false);
  const action = useAction();
  const close = () => setAsking(false);
  return (
    <>
      <button type="button" class="small quiet" aria-label={props.label} onClick={() => setAsking(true)}>
        {props.verb}
      </button>
      {asking && (
        <Dialog title={props.question} onClose={close}>
          <p>{props.children}</p>
          <Problem text={action.error} />
          <div class="actions">
            <button onClick={close}>Cancel</button>
            <button class="danger" disabled={action.busy} onClick={() => action.run(() => props.act().then(close))}>
              {props.verb}
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}

/** Names and their values. One without a value is left out. */
export function Facts({ facts }: { facts: [string, ComponentChildren][] }): JSX.Element {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Stat({ added, removed }: { added: number; removed: number }): JSX.Element {
  return (
    <span class="stat">
      <span class="added">+{added}</span> <span class="removed">−{removed}</span>
    </span>
  );
}
