// The tree of runs below a call that delegates.
import { RunState, type Subtask } from "./gen/palyra/v1/common_pb.js";

/** A sub-task at its place in a tree, which is a list with each after its parent. */
export interface Branch {
  task: Subtask;
  /** It is 0 for the one that the call started. */
  depth: number;
}

export function indexIn(tree: Branch[], run: { ulid: string } | undefined): number {
  return tree.findIndex(({ task }) => task.runId?.ulid === run?.ulid);
}

/** Replaces what a tree knows of a sub-task, or adds it after all that is below its parent. */
export function place(tree: Branch[], task: Subtask): void {
  const known = tree[indexIn(tree, task.runId)];
  if (known) {
    known.task = task;
    return;
  }
  const parent = indexIn(tree, task.parentId);
  const depth = (tree[parent]?.depth ?? -1) + 1;
  const next = tree.findIndex((branch, at) => at > parent && branch.depth < depth);
  tree.splice(next < 0 ? tree.length : next, 0, { task, depth });
}

export function nameOf({ role, title }: Subtask): string {
  return role ? `${role}: ${title}` : title;
}

/** Says in a few words what a sub-task does, or how it ended. */
export function statusOf({ state, activity }: Subtask): string {
  if (state === RunState.RUNNING && activity) return activity;
  return state === RunState.WAITING_APPROVAL || state === RunState.PARKED ? "waits for you" : RunState[state].toLowerCase();
}
