// What needs you, what is running, what finished while you were away, and the rest.
import { ChevronRight, Hand, Plus, Search, Sprout } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { saidOf } from "../advice.ts";
import { idOf, sessions, work } from "../api.ts";
import { ago, folderOf, gist, inert, joined, placeOf, plural, spent, titleOf } from "../format.ts";
import { Risk, RunState, ToolKind, type ToolApprovalRequest } from "../gen/palyra/v1/common_pb.js";
import type { ApprovalRecord } from "../gen/palyra/v1/gateway_pb.js";
import type { Session } from "../gen/palyra/v1/session_pb.js";
import { WorkStage, type WorkItem } from "../gen/palyra/v1/work_pb.js";
import { useAction, useLoad, useSettled } from "../hooks.ts";
import { overview, parked, trouble, type Overview } from "../overview.ts";
import { replace, route } from "../router.ts";
import { Await, Empty, Loading, Page, Problem, Said, Section, Stat } from "../ui/parts.tsx";
import { StateMark } from "../ui/State.tsx";

export function headingOf({ question, proposal }: ToolApprovalRequest): string {
  if (question) return question.plan ? "Accept this plan?" : "The agent has a question";
  if (proposal?.command) return "Run this command?";
  if (proposal?.kind === ToolKind.EDIT) return "Make this change?";
  return proposal?.tool === "spend" ? "Go on spending?" : `Allow ${proposal?.tool ?? "this"}?`;
}

function QuestionCard({ record, now }: { record: ApprovalRecord; now: Overview }): JSX.Element | null {
  const { request } = record;
  if (!request) return null;
  const session =
    now.items.find((item) => idOf(item.approval?.approvalId) === idOf(record.id))?.session ??
    now.recent.find((each) => idOf(each.id) === idOf(record.sessionId));
  return (
    <a class="card question" href={`#/questions/${idOf(record.id)}`}>
      <span class="row">
        <span class="mark waits">
          <Hand />
        </span>
        <strong class="grow">{headingOf(request)}</strong>
        {request.risk === Risk.HIGH && <span class="chip bad">High risk</span>}
        <ChevronRight class="faint" />
      </span>
      {request.question ? (
        <span class="excerpt words">{gist(request.question.text)}</span>
      ) : (
        <code class="excerpt">{inert(request.proposal?.title ?? "")}</code>
      )}
      <span class="clip hint">
        {joined(placeOf(session ? folderOf(session) : record.workspace), ago(record.createTime), session && titleOf(session))}
      </span>
    </a>
  );
}

function SessionRow({ session, item }: { session: Session; item?: WorkItem }): JSX.Element {
  const goal = item?.run?.goal;
  const notes = [
    placeOf(folderOf(session)),
    session.worktree && item?.stage === WorkStage.FINISHED && !!item.diff?.files && "ready to apply",
    goal && (goal.met ? "goal met" : `goal not met, try ${goal.rounds} of ${goal.maxRounds}`),
    !!item?.openSubtasks && plural(item.openSubtasks, "sub-task"),
    ago(session.updateTime),
    spent(session.usage),
  ];
  return (
    <a class="entry" href={`#/sessions/${idOf(session.id)}`}>
      <StateMark state={item?.run?.state ?? session.state} />
      <span class="grow lines">
        <span class="clip title">{titleOf(session)}</span>
        <span class="clip hint">{joined(...notes)}</span>
        {item?.run?.message && item.run.state !== RunState.RUNNING && (
          <span class="clip hint">
            <Said text={saidOf(item.run, item.run.message)} />
          </span>
        )}
      </span>
      {!!item?.diff?.files && <Stat {...item.diff} />}
    </a>
  );
}

function WorkList({ items }: { items: WorkItem[] }): JSX.Element {
  return (
    <div class="list">
      {items.map((item) => item.session && <SessionRow key={idOf(item.session.id)} session={item.session} item={item} />)}
    </div>
  );
}

function Recent({ now, shown }: { now: Overview; shown: Set<string> }): JSX.Element | null {
  const [more, setMore] = useState<{ sessions: Session[]; token: string }>();
  const action = useAction();
  const pageToken = more?.token ?? now.older;
  const loadMore = async () => {
    const page = await sessions.listSessions({ pageToken });
    setMore({ sessions: [...(more?.sessions ?? now.recent), ...page.sessions], token: page.nextPageToken });
  };
  const latest = new Set(now.recent.map((session) => idOf(session.id)));
  const older = more?.sessions.filter((session) => !latest.has(idOf(session.id))) ?? [];
  const rest = [...now.recent, ...older].filter((session) => !shown.has(idOf(session.id)));
  if (!rest.length && !pageToken) return null;
  return (
    <Section title="Recent sessions">
      <div class="list">
        {rest.map((session) => (
          <SessionRow key={idOf(session.id)} session={session} />
        ))}
      </div>
      <Problem text={action.error} />
      {pageToken && (
        <button class="small earlier" disabled={action.busy} onClick={() => action.run(loadMore)}>
          Show more
        </button>
      )}
    </Section>
  );
}

function Standing({ now }: { now: Overview }): JSX.Element {
  const action = useAction();
  if (!now.recent.length) {
    return (
      <Empty icon={Sprout} title="No sessions yet">
        <p>Give an agent a job, and leave it alone. Its questions and results appear here.</p>
        <a class="button primary" href="#/new">
          Start a session
        </a>
      </Empty>
    );
  }
  const running = now.items.filter((item) => item.stage === WorkStage.RUNNING);
  const finished = now.items.filter((item) => item.stage === WorkStage.FINISHED);
  const waiting = now.questions.length + parked.value.length;
  const markSeen = finished.some((item) => item.unseen) && (
    <button class="small quiet" onClick={() => action.run(() => work.markSeen({ all: true }))}>
      Mark seen
    </button>
  );
  return (
    <>
      <Section title="Needs you" count={waiting}>
        {!waiting && <p class="calm">Nothing is waiting for you.</p>}
        {now.questions.length > 0 && (
          <div class="cards">
            {now.questions.map((record) => (
              <QuestionCard key={idOf(record.id)} record={record} now={now} />
            ))}
          </div>
        )}
        {parked.value.length > 0 && <WorkList items={parked.value} />}
      </Section>
      {running.length > 0 && (
        <Section title="Running" count={running.length}>
          <WorkList items={running} />
        </Section>
      )}
      {finished.length > 0 && (
        <Section title="Finished while you were away" count={finished.length} action={markSeen}>
          <Problem text={action.error} />
          <WorkList items={finished} />
        </Section>
      )}
      <Recent now={now} shown={new Set(now.items.map((item) => idOf(item.session?.id)))} />
    </>
  );
}

function Results({ query, now }: { query: string; now: Overview | undefined }): JSX.Element {
  const found = useLoad(query, (signal) => sessions.searchSessions({ query }, { signal }));
  const named = now?.recent.filter((session) => titleOf(session).toLowerCase().includes(query.toLowerCase())) ?? [];
  return (
    <>
      {named.length > 0 && (
        <Section title="Sessions">
          <div class="list">
            {named.map((session) => (
              <SessionRow key={idOf(session.id)} session={session} />
            ))}
          </div>
        </Section>
      )}
      <Section title="Messages">
        <Await of={found} what="Searching…">
          {({ hits, nextPageToken }) =>
            hits.length ? (
              <>
                <div class="list">
                  {hits.map((hit) => (
                    <a class="entry" href={`#/sessions/${idOf(hit.sessionId)}`}>
                      <span class="grow lines">
                        <span class="clip title">{hit.title}</span>
                        <span class="faint">{hit.snippet}</span>
                      </span>
                    </a>
                  ))}
                </div>
                {nextPageToken && <p class="hint">These are the newest. Add a word to find older ones.</p>}
              </>
            ) : (
              <p class="calm">No message holds all of those words. Try fewer.</p>
            )
          }
        </Await>
      </Section>
    </>
  );
}

export function Home(): JSX.Element {
  const now = overview.value;
  const [typed, setTyped] = useState(route.value.query.get("search") ?? "");
  const query = useSettled(typed.trim(), 200);
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (route.value.query.get("search") === "") field.current?.focus();
  }, []);
  // In the address, so that going back from a hit shows the others again.
  useEffect(() => {
    if (!route.value.path.length) replace(query ? `/?search=${encodeURIComponent(query)}` : "/");
  }, [query]);
  const start = (
    <a class="button primary on-phone" href="#/new">
      <Plus />
      New
    </a>
  );
  return (
    <Page title="Home" actions={start}>
      <label class="search">
        <Search />
        <input
          ref={field}
          type="search"
          aria-label="Search sessions"
          placeholder="Search sessions"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      {query ? <Results query={query} now={now} /> : now ? <Standing now={now} /> : !trouble.value && <Loading />}
    </Page>
  );
}
