import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { idOf, sessions, work } from "../api.ts";
import { Changes } from "../changes/Changes.tsx";
import { folderOf, joined, modeNames, placeOf, spent, titleOf } from "../format.ts";
import type { Session } from "../gen/palyra/v1/session_pb.js";
import { useLoad, useMedia } from "../hooks.ts";
import { refresh, workOf } from "../overview.ts";
import { visible } from "../presence.ts";
import { route } from "../router.ts";
import { Back, Empty, Loading, Page, Problem, Said, useTitle } from "../ui/parts.tsx";
import { StateChip } from "../ui/State.tsx";
import { Composer } from "./Composer.tsx";
import { Details } from "./Details.tsx";
import { Feed } from "./feed.ts";
import { Talk } from "./Talk.tsx";

/** Tells the daemon that the end of the last run has been seen, once it is on the screen. */
function useSeen(id: string): void {
  const item = workOf(id);
  const unseen = visible.value && item?.unseen && idOf(item.run?.id);
  useEffect(() => {
    if (unseen) work.markSeen({ session: id }).then(refresh, () => undefined); // it then stays among the new ones
  }, [unseen]);
}

function Open({ feed, first }: { feed: Feed; first: Session }): JSX.Element {
  // No event tells of a new name, model or mode, a paused queue, or what sub-tasks spend.
  const load = async (signal: AbortSignal) => (await sessions.getSession({ session: feed.id }, { signal })).session;
  const session = useLoad("", load, { version: feed.steps.value, live: true }).value ?? first;
  const wide = useMedia("(min-width: 1180px)");
  const tabs = [["", "Conversation"], ["changes", "Changes"], ...(wide ? [] : [["details", "Details"]])];
  const tab = tabs.find(([name]) => name === route.value.path[2])?.[0] ?? "";
  useTitle(titleOf(session));
  useSeen(feed.id);

  const { active, last } = feed.now.value.talk;
  const mode = modeNames[active?.approvalMode || session.approvalMode || last?.approvalMode || 0];
  const details = <Details feed={feed} session={session} />;
  return (
    <div class="session">
      <header class="session-head">
        <Back to={session.parentId ? `/sessions/${idOf(session.parentId)}` : "/"} />
        <div class="grow lines">
          <h1 class="clip">{titleOf(session)}</h1>
          <p class="clip hint">
            {joined(
              placeOf(folderOf(session)),
              session.worktree && "in a copy",
              session.parentId && "a sub-task",
              spent(session.usage),
            )}
          </p>
        </div>
        <StateChip state={active?.state ?? last?.state ?? session.state} />
        <nav class="segments" aria-label="This session">
          {tabs.map(([name = "", label]) => (
            <a key={name} href={`#/sessions/${feed.id}${name && "/"}${name}`} aria-current={name === tab && "page"}>
              {label}
            </a>
          ))}
        </nav>
      </header>
      <Problem text={feed.error.value} />
      {tab === "changes" && <Changes feed={feed} session={session} />}
      {tab === "details" && (
        <div class="scroller" tabIndex={0} role="region" aria-label="Details">
          {details}
        </div>
      )}
      {tab === "" && (
        <div class="columns">
          <div class="column">
            <Talk feed={feed} session={session} />
            <Composer feed={feed} working={!!active} setting={joined(session.model || (active ?? last)?.model, mode)} />
          </div>
          {wide && (
            <section class="panel" aria-label="Details" tabIndex={0}>
              {details}
            </section>
          )}
        </div>
      )}
    </div>
  );
}

export function SessionScreen({ id }: { id: string }): JSX.Element {
  const feed = useMemo(() => new Feed(id), [id]);
  useEffect(() => {
    const left = new AbortController();
    void feed.follow(left.signal);
    return () => left.abort();
  }, [feed]);
  if (feed.session.value) return <Open feed={feed} first={feed.session.value} />;
  if (!feed.error.value) return <Loading />;
  return (
    <Page title="Session" back="/">
      <Empty title="This session could not be opened">
        <p>
          <Said text={feed.error.value} />
        </p>
        <a href="#/">Go to Home</a>
      </Empty>
    </Page>
  );
}
