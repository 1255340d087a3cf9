// The conversation. It keeps to its end as that grows, unless the reader has scrolled away.
import { ArrowDown, MessageSquare } from "lucide-preact";
import type { JSX, TargetedEvent } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { needsContinuing } from "../advice.ts";
import { gateway, idOf } from "../api.ts";
import { counts, type Item } from "../fold.ts";
import { folderOf } from "../format.ts";
import { Delivery, RunState, type Run } from "../gen/palyra/v1/common_pb.js";
import type { Session } from "../gen/palyra/v1/session_pb.js";
import { useAction, useLoad } from "../hooks.ts";
import { Ask } from "../screens/Ask.tsx";
import { Empty, IconButton, Loading, Problem } from "../ui/parts.tsx";
import type { Feed } from "./feed.ts";
import { ItemView } from "./Items.tsx";
import { sendPrompt } from "./send.ts";

/** How many items are drawn at first, and how many more each time that the reader asks. */
const windowItems = 60;
const nearEndPixels = 48;

function Queue({ feed, paused }: { feed: Feed; paused: boolean }): JSX.Element {
  const action = useAction();
  // A prompt that was queued before the active run began is not among that run's events.
  const load = async (signal: AbortSignal) => (await gateway.listRuns({ session: feed.id, queued: true }, { signal })).runs;
  const { value = [], reload } = useLoad("", load, { version: feed.steps.value });
  const standingOf = ({ delivery }: Run) => {
    if (paused) return "Queued, and paused until /queue resume";
    return delivery === Delivery.STEER ? "Steers at the next step" : "Queued";
  };
  return (
    <>
      {value.map((run) => (
        <div class="prompt queued" key={idOf(run.id)}>
          <p>{run.title}</p>
          <div class="row">
            <span class="hint grow">{standingOf(run)}</span>
            <button class="small quiet" onClick={() => action.run(() => gateway.abortRun({ runId: run.id }).then(reload))}>
              Remove
            </button>
          </div>
        </div>
      ))}
      <Problem text={action.error} />
    </>
  );
}

function NextStep({ label, act }: { label: string; act: () => Promise<unknown> }): JSX.Element {
  const action = useAction();
  return (
    <div class="stack tight">
      <Problem text={action.error} />
      <div class="actions">
        <button class="primary" disabled={action.busy} onClick={() => action.run(act)}>
          {label}
        </button>
      </div>
    </div>
  );
}

/** `ended` is the run whose end is the last thing in the conversation. */
function Activity({ feed, session, ended }: { feed: Feed; session: Session; ended?: Run }): JSX.Element | null {
  const { active, question } = feed.now.value.talk;
  if (question)
    return <Ask key={idOf(question.approvalId)} request={question} workspace={session.workspace} home={folderOf(session)} />;
  if (active?.state === RunState.PARKED) return <NextStep label="Resume" act={() => gateway.resumeRun({ runId: active.id })} />;
  if (active) return <Loading what="Working…" />;
  if (!ended || session.parentId || !needsContinuing(ended)) return null;
  // With the same agent it is in no looser a mode, since the session keeps one that is stricter than the agent's.
  const { agent, addedFolders, goal } = ended;
  const prompt = { message: { text: "continue" }, agent, addedFolders, until: goal?.command ?? "" };
  return <NextStep label="Continue" act={() => sendPrompt(feed.id, prompt)} />;
}

export function Talk({ feed, session }: { feed: Feed; session: Session }): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  /** The first item that is drawn, while the reader is away from the end. */
  const [first, setFirst] = useState<Item>();
  const atEnd = useRef(true);
  const fromEnd = useRef<number>();
  const earlier = useAction();

  const now = feed.now.value;
  const items = now.talk.items.filter(counts);
  const pinned = first ? items.findIndex((item) => item.cursor >= first.cursor) : -1;
  const start = pinned < 0 ? Math.max(0, items.length - windowItems) : pinned;

  const toEnd = () => scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  useLayoutEffect(() => {
    const box = scroller.current;
    if (box && fromEnd.current !== undefined) box.scrollTop = box.scrollHeight - fromEnd.current;
    else if (atEnd.current) toEnd();
    fromEnd.current = undefined;
  }, [now, first]);
  useEffect(() => {
    const resized = new ResizeObserver(() => {
      if (atEnd.current) toEnd();
    });
    for (const box of [scroller.current, scroller.current?.firstElementChild]) if (box) resized.observe(box);
    return () => resized.disconnect();
  }, []);

  const lastTop = useRef(0);
  const onScroll = ({ currentTarget: box }: TargetedEvent<HTMLElement>) => {
    // Only going up leaves the end. Content that grows moves the end away too, but not the reader.
    if (box.scrollHeight - box.scrollTop - box.clientHeight < nearEndPixels) atEnd.current = true;
    else if (box.scrollTop < lastTop.current) atEnd.current = false;
    lastTop.current = box.scrollTop;
    setFirst(atEnd.current ? undefined : (first ?? items[start]));
  };
  /** What the reader opens stays where it is. */
  const onClick = ({ target }: MouseEvent) => {
    if (target instanceof Element && target.closest("details:not([open]) > summary") && !feed.talk.active) atEnd.current = false;
  };
  const showEarlier = async () => {
    const top = items[start];
    atEnd.current = false;
    setFirst(top);
    if (start === 0) await feed.loadOlder();
    const all = feed.talk.items.filter(counts);
    const box = scroller.current;
    const next = all[Math.max(0, (top ? all.indexOf(top) : all.length) - windowItems)];
    if (box && next !== top) fromEnd.current = box.scrollHeight - box.scrollTop;
    setFirst(next);
  };
  const lastPrompt = items.findLast((item) => item.kind === "prompt")?.key;
  useLayoutEffect(() => {
    if (!first) atEnd.current = true;
  }, [lastPrompt]);

  return (
    <div class="talk">
      <div
        class={first ? "scroller away" : "scroller"}
        ref={scroller}
        onScroll={onScroll}
        onClick={onClick}
        tabIndex={0}
        role="region"
        aria-label="Conversation"
      >
        <div class="items">
          {(start > 0 || feed.older) && (
            <button class="small earlier" disabled={earlier.busy} onClick={() => earlier.run(showEarlier)}>
              Show earlier messages
            </button>
          )}
          <Problem text={earlier.error} />
          {!items.length && !feed.older && !session.activeRunId && (
            <Empty icon={MessageSquare} title="Nothing has been said yet">
              <p>Tell the agent what to do, in the box below.</p>
            </Empty>
          )}
          {items.slice(start).map((item) => (
            <ItemView key={item.key} item={item} version={item.version} session={feed.id} workspace={session.workspace} />
          ))}
          <Activity feed={feed} session={session} ended={items.at(-1)?.outcome} />
          <Queue feed={feed} paused={session.queuePaused} />
        </div>
      </div>
      {first && (
        <span class="to-end">
          <IconButton icon={ArrowDown} label="Go to the end" onClick={toEnd} />
        </span>
      )}
    </div>
  );
}
