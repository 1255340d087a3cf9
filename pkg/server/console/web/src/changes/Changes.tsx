// What a session did to files, with comments on it, and undo, redo and apply.
import { FileDiff, GitMerge, Redo2, Undo2 } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { allPages, idOf, isLost, sessions, work } from "../api.ts";
import { baseName, folderOf, inert, plural, relative } from "../format.ts";
import type { FileChange, Session } from "../gen/palyra/v1/session_pb.js";
import { useLoad } from "../hooks.ts";
import { replace, route } from "../router.ts";
import type { Feed } from "../session/feed.ts";
import { Await, Empty, Stat } from "../ui/parts.tsx";
import { FileList, pathsIn, withoutParents } from "./FileList.tsx";
import { Apply, Rollback, UndoApply } from "./Previews.tsx";
import { Review } from "./review.ts";
import { ReviewBar } from "./ReviewBar.tsx";

/** Returns the checkpoint before each turn that is still in the conversation, the latest first. */
async function turnsOf(feed: Feed, signal: AbortSignal): Promise<{ checkpoint: string; prompt: string }[]> {
  const { checkpoints } = await sessions.listCheckpoints({ session: feed.id, pageSize: 200 }, { signal });
  const turns = feed.talk.items.filter((item) => item.kind === "prompt" && !item.rewound);
  const known = checkpoints.flatMap((point) => {
    const prompt = turns.find((item) => item.runId === idOf(point.runId))?.text;
    return prompt === undefined ? [] : [{ checkpoint: idOf(point.id), prompt }];
  });
  // A long turn begins before the page that is loaded.
  const last = checkpoints.find((point) => idOf(point.runId) === feed.talk.items.findLast((item) => item.runId)?.runId);
  return last && idOf(last.id) !== known[0]?.checkpoint ? [{ checkpoint: idOf(last.id), prompt: "" }, ...known] : known;
}

async function changesOf(session: string, checkpoint: string, signal: AbortSignal): Promise<FileChange[]> {
  const pages = await allPages<{ changes: FileChange[]; nextPageToken: string }>((paging) =>
    checkpoint
      ? sessions.listChanges({ session, checkpoint, ...paging }, { signal })
      : work.getSessionDiff({ session, ...paging }, { signal }),
  );
  return withoutParents(pages.flatMap((page) => page.changes));
}

/** The daemon refuses the preview where there is no apply to take back. */
async function hasApply(session: string, signal: AbortSignal): Promise<boolean> {
  try {
    await work.undoApply({ session, preview: true }, { signal });
    return true;
  } catch (error) {
    if (isLost(error)) throw error;
    return false;
  }
}

function Index({ changes, workspace }: { changes: FileChange[]; workspace: string }): JSX.Element {
  const show = (path: string) => document.querySelector(`.file[data-path="${CSS.escape(path)}"]`)?.scrollIntoView();
  return (
    <nav class="index" aria-label="Changed files">
      {changes.map(({ path, diff }) => (
        <button key={path} class="quiet" title={inert(relative(workspace, path))} onClick={() => show(path)}>
          <span class="clip grow">
            {inert(baseName(path))} <span class="hint">{inert(relative(workspace, path).split("/").slice(0, -1).join("/"))}</span>
          </span>
          {diff && <Stat {...diff} />}
        </button>
      ))}
    </nav>
  );
}

export function Changes({ feed, session }: { feed: Feed; session: Session }): JSX.Element {
  const [chosen, choose] = useState("");
  const [said, say] = useState("");
  const review = useMemo(() => new Review(feed.id), [feed]);
  const busy = !!session.activeRunId;
  useEffect(() => {
    if (busy) say("");
  }, [busy]);
  const version = feed.steps.value;
  const turns = useLoad("", (signal) => turnsOf(feed, signal), { version }).value ?? [];
  const since = turns.some((turn) => turn.checkpoint === chosen) ? chosen : "";
  // Sub-tasks and jobs change files, and another client can apply or undo, with no event in this session.
  const changes = useLoad(since, (signal) => changesOf(feed.id, since, signal), { version, live: true });
  const settled = !!session.worktree && !since && !busy && changes.value?.length === 0;
  const applied = useLoad(String(settled), async (signal) => settled && hasApply(feed.id, signal), { version, live: settled });
  const workspace = since ? session.workspace : folderOf(session);
  const sum = (side: "added" | "removed") => changes.value?.reduce((total, change) => total + (change.diff?.[side] ?? 0), 0) ?? 0;

  // A preview is part of the address, so that a command can open it.
  const here = `/sessions/${feed.id}/changes`;
  const preview = route.value.query.get("preview");
  const open = (name: string) => () => replace(`${here}?preview=${name}`);
  const onClose = () => replace(here);
  const onDone = (text: string) => {
    say(text);
    feed.steps.value++;
    onClose();
  };
  const dialog = { session, onClose, onDone };
  const wait = busy ? "Wait for the run to end, or stop it" : undefined;
  return (
    <>
      <div class="toolbar">
        <select aria-label="Which changes" value={since} onChange={(event) => choose(event.currentTarget.value)}>
          <option value="">{session.worktree ? "Not yet applied" : "Whole session"}</option>
          {turns.map(({ checkpoint, prompt }, at) => (
            <option key={checkpoint} value={checkpoint}>
              {at ? `Since “${prompt.slice(0, 50)}”` : "Last turn"}
            </option>
          ))}
        </select>
        {!!changes.value?.length && (
          <span class="faint total">
            {plural(pathsIn(changes.value), "file")} <Stat added={sum("added")} removed={sum("removed")} />
          </span>
        )}
        <span class="grow" />
        <button class="small" disabled={busy} title={wait} aria-label="Undo" onClick={open("undo")}>
          <Undo2 />
          <span class="word">Undo</span>
        </button>
        <button class="small" disabled={busy} title={wait} aria-label="Redo" onClick={open("redo")}>
          <Redo2 />
          <span class="word">Redo</span>
        </button>
        {applied.value && (
          <button class="small" onClick={open("unapply")}>
            Take the apply back
          </button>
        )}
        {session.worktree && (
          <button class="small primary" disabled={busy} title={wait} onClick={open("apply")}>
            <GitMerge />
            Apply
          </button>
        )}
      </div>
      <div class="changes">
        {changes.value && changes.value.length > 1 && <Index changes={changes.value} workspace={workspace} />}
        <div class="scroller" tabIndex={0} role="region" aria-label="Diffs">
          <div class="stack padded">
            {said && (
              <p class="callout good" role="status">
                {said}
              </p>
            )}
            <Await of={changes}>
              {(all) =>
                all.length ? (
                  <>
                    <FileList changes={all} workspace={workspace} review={review} />
                    <p class="hint">Choose a line's number to comment on it. Your comments go to the agent together.</p>
                  </>
                ) : (
                  <Empty icon={FileDiff} title="No changes to show">
                    <p>What the agent does to files appears here, to review, comment on or undo.</p>
                  </Empty>
                )
              }
            </Await>
          </div>
        </div>
      </div>
      <ReviewBar session={feed.id} review={review} changes={changes.value} workspace={workspace} />
      {preview === "undo" && <Rollback {...dialog} redo={false} checkpoint={since === turns[0]?.checkpoint ? "" : since} />}
      {preview === "redo" && <Rollback {...dialog} redo checkpoint="" />}
      {preview === "apply" && <Apply {...dialog} />}
      {preview === "unapply" && <UndoApply {...dialog} />}
    </>
  );
}
