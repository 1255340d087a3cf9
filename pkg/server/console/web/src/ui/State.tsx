import { Check, CirclePause, CircleSlash, Clock, Hand, TriangleAlert, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import { RunState } from "../gen/palyra/v1/common_pb.js";

export type Tone = "good" | "bad" | "waits" | "works" | "idle";

const looks: Record<RunState, [word: string, tone: Tone, icon?: LucideIcon]> = {
  [RunState.UNSPECIFIED]: ["New", "idle", Clock],
  [RunState.QUEUED]: ["Queued", "idle", Clock],
  [RunState.RUNNING]: ["Running", "works"],
  [RunState.WAITING_APPROVAL]: ["Needs you", "waits", Hand],
  [RunState.PARKED]: ["Parked", "waits", CirclePause],
  [RunState.DONE]: ["Done", "good", Check],
  [RunState.FAILED]: ["Failed", "bad", TriangleAlert],
  [RunState.ABORTED]: ["Stopped", "idle", CircleSlash],
  [RunState.LIMITED]: ["Met a limit", "bad", TriangleAlert],
  [RunState.MERGED]: ["Merged", "idle", Check],
};

/** A run's state as a small picture. */
export function StateMark({ state }: { state: RunState }): JSX.Element {
  const [word, tone, Icon] = looks[state];
  return (
    <span class={`mark ${tone}`} role="img" aria-label={word} title={word}>
      {Icon ? <Icon /> : <span class="spinner" />}
    </span>
  );
}

/** A run's state as a word. */
export function StateChip({ state }: { state: RunState }): JSX.Element {
  const [word, tone] = looks[state];
  return <span class={`chip ${tone}`}>{word}</span>;
}
