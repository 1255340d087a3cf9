// What every screen knows: the questions that wait, the work under way, and whether the daemon answers.
import { batch, computed, signal } from "@preact/signals";
import { approvals, idOf, isLost, messageOf, refused, sessions, token, work } from "./api.ts";
import { RunState } from "./gen/palyra/v1/common_pb.js";
import { ApprovalState, type ApprovalRecord } from "./gen/palyra/v1/gateway_pb.js";
import type { Session } from "./gen/palyra/v1/session_pb.js";
import type { WorkItem } from "./gen/palyra/v1/work_pb.js";
import { rest, visible, wake } from "./presence.ts";

const pollMs = 2000;
const deadlineMs = 15_000;

export interface Overview {
  /** Oldest first. */
  questions: ApprovalRecord[];
  items: WorkItem[];
  recent: Session[];
  /** The page token for the sessions after those. */
  older: string;
}

export const overview = signal<Overview | undefined>(undefined);
/** Why the overview is not current, or "". */
export const trouble = signal("");
/** Counts the times that the daemon has come back, so that what failed meanwhile is tried again. */
export const returns = signal(0);

export const parked = computed(() => overview.value?.items.filter((item) => item.run?.state === RunState.PARKED) ?? []);
export const needsYou = computed(() => (overview.value?.questions.length ?? 0) + parked.value.length);

export function workOf(session: string): WorkItem | undefined {
  return overview.value?.items.find((item) => idOf(item.session?.id) === session);
}

let stale = false;

/** Asks the daemon again at once, after the page has changed something. */
export function refresh(): void {
  stale = true;
  wake();
}

async function poll(): Promise<void> {
  const options = { timeoutMs: deadlineMs };
  try {
    const [pending, listed, recent] = await Promise.all([
      approvals.listApprovals({ state: ApprovalState.PENDING, pageSize: 200 }, options),
      work.listWork({ pageSize: 200 }, options),
      sessions.listSessions({ pageSize: 30 }, options),
    ]);
    batch(() => {
      overview.value = {
        questions: pending.approvals.reverse(),
        items: listed.items,
        recent: recent.sessions,
        older: recent.nextPageToken,
      };
      if (trouble.value) returns.value++;
      trouble.value = "";
    });
  } catch (error) {
    if (refused.value) return;
    trouble.value = isLost(error)
      ? "Reconnecting. If this lasts, check your network, or run `palyra console` to start the daemon."
      : messageOf(error);
  }
}

export async function keepOverview(): Promise<never> {
  for (;;) {
    if (visible.value && token.value && !refused.value) await poll();
    if (!stale) await rest(pollMs);
    stale = false;
  }
}
