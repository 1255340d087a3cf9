// Undo, redo and apply. Each shows what it would do, and then does exactly that or nothing.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { idOf, sessions, work } from "../api.ts";
import { folderOf, placeOf, plural } from "../format.ts";
import { ChangeKind, type FileChange, type Session } from "../gen/palyra/v1/session_pb.js";
import { useAction, useLoad, useSettled, type Loaded } from "../hooks.ts";
import { go } from "../router.ts";
import { Await, Dialog, Field, Problem, Said } from "../ui/parts.tsx";
import { FileList, pathsIn, withoutParents } from "./FileList.tsx";

/** A preview of more files begins as a list of them. */
const mostOpenFiles = 3;

export interface PreviewProps {
  session: Session;
  onClose: () => void;
  /** Called with what to tell the user. */
  onDone: (said: string) => void;
}

interface Plan {
  changes: FileChange[];
  notes?: string[];
  prompts?: string[];
}

function Preview<P extends Plan>(props: {
  title: string;
  workspace: string;
  plan: Loaded<P>;
  onClose: () => void;
  options?: ComponentChildren;
  /** Returns the words of the button that goes ahead, and what it does. */
  next: (plan: P) => [string, () => Promise<unknown>] | undefined;
}): JSX.Element {
  const action = useAction();
  const { value: plan, error } = props.plan;
  const [verb, act] = (plan && !error && props.next(plan)) || [];
  const goAhead = async () => {
    try {
      await act?.();
    } catch (failure) {
      props.plan.reload(); // it may have failed because the plan is out of date
      throw failure;
    }
  };
  return (
    <Dialog title={props.title} wide onClose={props.onClose}>
      <Await of={props.plan} what="Working out what would change…">
        {({ changes, notes = [], prompts = [] }) => (
          <>
            {prompts.map((prompt) => (
              <p>
                <span class="faint">Takes back</span> “{prompt}”
              </p>
            ))}
            {notes.map((note) => (
              <p class="callout waits">
                <span>
                  <Said text={note} />
                </span>
              </p>
            ))}
            {changes.length ? (
              <FileList changes={withoutParents(changes)} folded={changes.length > mostOpenFiles} workspace={props.workspace} />
            ) : (
              <p class="faint">No file changes.</p>
            )}
          </>
        )}
      </Await>
      {props.options}
      <div class="actions pinned">
        <Problem text={action.error} />
        <button onClick={props.onClose}>Cancel</button>
        {verb && (
          <button class="primary" disabled={action.busy} onClick={() => action.run(goAhead)}>
            {verb}
          </button>
        )}
      </div>
    </Dialog>
  );
}

function leftAlone(changes: FileChange[]): string {
  const left = changes.filter(({ kind }) => kind === ChangeKind.CONFLICT || kind === ChangeKind.NOT_CAPTURED);
  return left.length ? ` ${plural(pathsIn(left), "file")} stayed as before: edited since, or with no copy to restore.` : "";
}

export function Rollback(props: PreviewProps & { redo: boolean; checkpoint: string }): JSX.Element {
  const { session, redo, checkpoint } = props;
  const request = { session: idOf(session.id), redo, checkpoint };
  const plan = useLoad("", (signal) => sessions.rollback({ ...request, preview: true }, { signal }));
  const act = async (planDigest: string) => {
    const { changes } = await sessions.rollback({ ...request, planDigest });
    props.onDone((redo ? "What was undone is back." : "Undone. Redo brings it back.") + leftAlone(changes));
  };
  const title = redo ? "Bring back what was undone?" : checkpoint ? "Undo these turns?" : "Undo the last turn?";
  return (
    <Preview
      {...props}
      title={title}
      workspace={session.workspace}
      plan={plan}
      next={({ planDigest }) => [redo ? "Redo" : "Undo", () => act(planDigest)]}
    />
  );
}

export function Apply(props: PreviewProps): JSX.Element {
  const session = idOf(props.session.id);
  const folder = folderOf(props.session);
  const [typed, setTyped] = useState("");
  const branch = useSettled(typed.trim(), 300);
  const plan = useLoad(branch, (signal) => work.applySession({ session, branch, preview: true }, { signal }));
  const apply = async (planDigest: string) => {
    const { applied } = await work.applySession({ session, branch, planDigest });
    if (!applied) throw new Error("The files have changed meanwhile, and nothing was applied. Look at the preview again.");
    props.onDone(branch ? `The work is on the branch ${branch}.` : `Applied to “${placeOf(folder)}”.`);
  };
  const resolve = async () => {
    await work.resolveConflicts({ session, attended: true });
    go(`/sessions/${session}`);
  };
  return (
    <Preview
      {...props}
      title={`Apply to “${placeOf(folder)}”?`}
      workspace={folder}
      plan={plan}
      options={
        props.session.worktree?.baseCommit && (
          <Field label="Or put it on a new branch" hint="With a name here, your files stay as they are.">
            <input value={typed} autocapitalize="off" onInput={(event) => setTyped(event.currentTarget.value)} />
          </Field>
        )
      }
      next={({ conflicts, planDigest }) => {
        if (branch !== typed.trim()) return undefined;
        return conflicts
          ? [`Have the agent resolve ${plural(conflicts, "conflict")}`, resolve]
          : ["Apply", () => apply(planDigest)];
      }}
    />
  );
}

export function UndoApply(props: PreviewProps): JSX.Element {
  const session = idOf(props.session.id);
  const plan = useLoad("", async (signal) => {
    const found = await work.undoApply({ session, preview: true }, { signal });
    const notes = found.conflicts ? ["You have since edited the same lines, so this cannot be taken back by itself."] : [];
    return { ...found, notes };
  });
  const act = async (planDigest: string) => {
    const { undone } = await work.undoApply({ session, planDigest });
    if (!undone) throw new Error("The files have changed meanwhile, and nothing was taken back.");
    props.onDone("The work is out of your folder again, and still in the copy.");
  };
  return (
    <Preview
      {...props}
      title="Take the apply back?"
      workspace={folderOf(props.session)}
      plan={plan}
      next={({ conflicts, planDigest }) => (conflicts ? undefined : ["Take it back", () => act(planDigest)])}
    />
  );
}
