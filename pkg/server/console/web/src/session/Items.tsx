import { ChevronRight, Circle, CircleCheck, CircleDot } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { saidOf } from "../advice.ts";
import type { Item } from "../fold.ts";
import { PlanStatus, RunState, type Plan } from "../gen/palyra/v1/common_pb.js";
import { Files } from "../ui/Artifact.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { Said } from "../ui/parts.tsx";
import { Refusals } from "../ui/Refusals.tsx";
import { Call } from "./Call.tsx";

const steps = {
  [PlanStatus.UNSPECIFIED]: ["to do", Circle],
  [PlanStatus.PENDING]: ["to do", Circle],
  [PlanStatus.IN_PROGRESS]: ["doing", CircleDot],
  [PlanStatus.COMPLETED]: ["done", CircleCheck],
} as const;

export function PlanList({ plan }: { plan: Plan }): JSX.Element {
  return (
    <ol class="plan">
      {plan.items.map(({ text, status }) => {
        const [word, Icon] = steps[status];
        return (
          <li data-step={word}>
            <Icon role="img" aria-label={word} />
            {text}
          </li>
        );
      })}
    </ol>
  );
}

function Aside({ title, text }: { title: string; text: string }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <details class="aside" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {title}
        <ChevronRight class="chevron" />
      </summary>
      {open && <Markdown text={text} />}
    </details>
  );
}

function draw(item: Item, session: string, workspace: string): JSX.Element | undefined {
  switch (item.kind) {
    case "prompt":
      // What the daemon wrote must not pass for the user's words. The output that it quotes shows with its call.
      if (item.prompt?.origin?.automatic) return <p class="note">{item.text.split("\n<", 1)}</p>;
      return (
        <div class="prompt">
          {item.text && <p>{item.text}</p>}
          <Files session={session} files={item.prompt?.attachments} />
        </div>
      );
    case "answer":
      return <Markdown text={item.text} />;
    case "thinking":
      return <Aside title="Thinking" text={item.text} />;
    case "summary":
      return <Aside title="Earlier messages were summarized" text={item.text} />;
    case "call":
      // The fold changes an item in place, and a component with state is drawn again only for props that differ.
      return <Call item={{ ...item }} session={session} workspace={workspace} />;
    case "plan":
      return item.plan && <PlanList plan={item.plan} />;
    case "note":
    case "outcome": {
      const state = item.outcome?.state;
      const bad = state === RunState.FAILED || state === RunState.LIMITED;
      return (
        <>
          <p class={bad ? "callout bad" : item.warning || state === RunState.PARKED ? "callout waits" : "note"}>
            <span>
              <Said text={item.outcome ? saidOf(item.outcome, item.text) : item.text} />
            </span>
          </p>
          <Refusals of={item.outcome} />
        </>
      );
    }
  }
}

/** An item is drawn again only when its version has grown. */
export function ItemView(props: { item: Item; version: number; session: string; workspace: string }): JSX.Element | null {
  return useMemo(() => draw(props.item, props.session, props.workspace) ?? null, [props.item, props.version]);
}
