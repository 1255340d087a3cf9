import { ChevronRight } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { baseName, inert, plural, relative } from "../format.ts";
import type { FileDiff } from "../gen/palyra/v1/common_pb.js";
import { ChangeKind, type FileChange } from "../gen/palyra/v1/session_pb.js";
import { Stat } from "../ui/parts.tsx";
import { Diff } from "./Diff.tsx";
import type { Review } from "./review.ts";

/** Files past this many changed lines begin folded, as deleted ones do. */
const mostOpenLines = 10_000;

const chips: Partial<Record<ChangeKind, [word: string, tone: string]>> = {
  [ChangeKind.CREATE]: ["new", "good"],
  [ChangeKind.DELETE]: ["deleted", "bad"],
  [ChangeKind.RENAME]: ["renamed", "idle"],
  [ChangeKind.CONFLICT]: ["conflict", "waits"],
  [ChangeKind.NOT_CAPTURED]: ["no copy", "waits"],
};

type Change = Pick<FileChange, "path" | "kind" | "diff"> & Partial<Pick<FileChange, "note" | "fromPath" | "count">>;

/** Returns a call's diffs in the form of changes. */
export function asChanges(diffs: FileDiff[]): Change[] {
  return diffs.map((diff) => ({ path: diff.path, kind: diff.created ? ChangeKind.CREATE : ChangeKind.MODIFY, diff }));
}

/** Leaves out each folder that is made or deleted along with what is in it, since those entries say as much. */
export function withoutParents(changes: FileChange[]): FileChange[] {
  const entry = (kind: ChangeKind, path: string) => `${kind} ${path}`;
  const plain = changes.filter(({ kind }) => kind === ChangeKind.CREATE || kind === ChangeKind.DELETE);
  const parents = new Set(plain.map(({ kind, path }) => entry(kind, path.slice(0, path.lastIndexOf("/")))));
  return changes.filter(({ kind, path, count }) => count > 0 || !parents.has(entry(kind, path)));
}

/** Returns how many paths some changes stand for. */
export function pathsIn(changes: FileChange[]): number {
  return changes.reduce((sum, { count }) => sum + Math.max(count, 1), 0);
}

interface Props {
  workspace: string;
  review?: Review;
}

function File({ change, workspace, review, first }: Props & { change: Change; first: boolean }): JSX.Element {
  const [open, setOpen] = useState(first);
  const { diff, note, fromPath, count } = change;
  const path = relative(workspace, change.path);
  // With a count it is what the folder holds that changes, which must show while the entry is folded.
  const name = count ? `${plural(count, "path")} in ${path === workspace ? baseName(path) : path}/` : path;
  const chip = chips[change.kind];
  const remarks = [fromPath && `From ${relative(workspace, fromPath)}`, note].filter(Boolean);
  return (
    <details class="file" data-path={change.path} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight class="chevron" />
        <span class="path grow">{inert(name)}</span>
        {chip && <span class={`chip ${chip[1]}`}>{chip[0]}</span>}
        {diff && <Stat {...diff} />}
      </summary>
      {(remarks.length > 0 || !diff?.unified) && (
        <p class="file-note">{inert(remarks.join(". ")) || "There is no text to compare."}</p>
      )}
      {open && diff?.unified && <Diff path={path} unified={diff.unified} review={review} />}
    </details>
  );
}

export function FileList({ changes, folded, ...rest }: Props & { changes: Change[]; folded?: boolean }): JSX.Element {
  let lines = 0;
  return (
    <div class="stack tight">
      {changes.map((change) => {
        const wanted = !folded && change.kind !== ChangeKind.DELETE;
        if (wanted) lines += (change.diff?.added ?? 0) + (change.diff?.removed ?? 0);
        return <File key={change.path} change={change} first={wanted && lines <= mostOpenLines} {...rest} />;
      })}
    </div>
  );
}
