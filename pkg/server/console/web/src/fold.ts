// Turns a session's events into a conversation. It follows the same rules as the Go package
// ui/fold, and passes the same table of cases.
import {
  LogLevel,
  RunState,
  type Goal,
  type MessageEnvelope,
  type Plan,
  type Run,
  type RunStreamEvent,
  type Subtask,
  type TextPiece,
  type ToolApprovalRequest,
  type ToolDecision,
  type ToolProposal,
  type ToolResult,
  type UsageReport,
} from "./gen/palyra/v1/common_pb.js";
import type { GetTranscriptResponse } from "./gen/palyra/v1/session_pb.js";
import { indexIn, place, type Branch } from "./subtasks.ts";

export type Kind = "prompt" | "answer" | "thinking" | "call" | "plan" | "summary" | "note" | "outcome";
export type CallState = "proposed" | "running" | "succeeded" | "failed";

/** One entry of a conversation. */
export interface Item {
  readonly kind: Kind;
  /** Tells it from every other item. */
  readonly key: number;
  /** That of the event which began it. */
  readonly cursor: bigint;
  /** The run that it belongs to, or "". */
  readonly runId: string;
  /** Grows with each change, so that a drawing can be kept until then. */
  version: number;
  /** For a call, its output so far, and then its result. */
  text: string;
  prompt?: MessageEnvelope;
  plan?: Plan;
  outcome?: Run;
  warning?: boolean;

  callId?: string;
  /** Absent while it is on a page that has not been loaded. */
  proposal?: ToolProposal;
  decision?: ToolDecision;
  started?: boolean;
  result?: ToolResult;
  /** The call is a sub-task's. This session sees only its question, so the answer stands for its result. */
  delegated?: boolean;
  failed?: boolean;
  /** The run that it started, and all below that. */
  subtasks?: Branch[];

  /** The attempt at a message that it streams from. */
  source?: { message: string; attempt: number };
  // The reasons for which an item does not count. A later rewind can undo the last two.
  dropped?: boolean;
  rewound?: boolean;
  superseded?: boolean;
}

export function counts(item: Item): boolean {
  return !item.dropped && !item.rewound && !item.superseded;
}

export function callState(item: Item): CallState {
  if (item.failed === undefined) return item.started ? "running" : "proposed";
  return item.failed ? "failed" : "succeeded";
}

export function toolOf(item: Item): string {
  return item.proposal?.tool ?? item.result?.tool ?? "";
}

export function ended(state: RunState): boolean {
  return state >= RunState.DONE;
}

const id = (of: { ulid: string } | undefined) => of?.ulid ?? "";
let keys = 0;

export class Conversation {
  /** In order, with those that no longer count among them. */
  items: Item[] = [];
  /** The point from which to watch for more. */
  cursor = 0n;
  /** The run that is working or parked. */
  active: Run | undefined;
  /** The run that ended last. */
  last: Run | undefined;
  queued: Run[] = [];
  /** Those that wait for an answer, oldest first. */
  questions: ToolApprovalRequest[] = [];
  usage: UsageReport | undefined;
  /** The latest plan, which alone counts. */
  plan: Item | undefined;

  /** The run of the event that is being applied. */
  #runId = "";
  #calls = new Map<string, Item>();
  #streaming: Item[] = [];
  /** The calls of the active run that have sub-tasks. */
  #delegating = new Set<Item>();
  #rewinds: { at: bigint; to: bigint }[] = [];

  /** A transcript stops before the active run, so a watch from its cursor tells all of that run. */
  static of(page: GetTranscriptResponse): Conversation {
    const talk = new Conversation();
    for (const event of page.events) talk.#recall(event);
    talk.cursor = page.cursor;
    talk.active = undefined;
    talk.queued = [];
    talk.questions = [];
    return talk;
  }

  /** Puts the page before the first item in front. */
  prepend(page: GetTranscriptResponse): void {
    const older = Conversation.of(page);
    for (const [call, begun] of older.#calls) {
      const rest = this.#calls.get(call);
      if (!rest) {
        this.#calls.set(call, begun);
        continue;
      }
      // The edge of the page split this call. It stays where the reader has seen it.
      rest.proposal = begun.proposal ?? rest.proposal;
      rest.subtasks ??= begun.subtasks;
      rest.version++;
      begun.dropped = true;
    }
    if (this.plan) older.#setPlan(undefined);
    else this.plan = older.plan;
    this.items = [...older.items, ...this.items];
  }

  /** Takes the next event of a watch. One that was applied before changes nothing, so watches may overlap. */
  apply(event: RunStreamEvent): void {
    if (event.cursor > this.cursor) this.#recall(event);
  }

  /** The question to put now: the one that the active run names, or else the oldest. */
  get question(): ToolApprovalRequest | undefined {
    return this.questions.find((each) => id(each.approvalId) === id(this.active?.approvalId)) ?? this.questions[0];
  }

  #recall({ cursor, runId, event }: RunStreamEvent): void {
    this.cursor = cursor;
    this.#runId = id(runId);
    switch (event.case) {
      case "status":
        this.#setRun(event.value);
        break;
      case "usage":
        this.usage = event.value;
        break;
      case "rewind":
        this.#rewind(event.value.cursor);
        break;
      case "subtask":
        this.#setSubtask(event.value);
        break;

      case "prompt":
        this.#add("prompt", event.value.text).prompt = event.value;
        break;
      case "text":
        this.#addPiece("answer", event.value);
        break;
      case "thinking":
        this.#addPiece("thinking", event.value);
        break;
      case "discard":
        for (const item of this.#streamingFrom(event.value)) item.dropped = true;
        this.#streaming = this.#streaming.filter((item) => !item.dropped);
        break;
      case "messageEnd":
        this.#streaming = this.#streaming.filter((item) => item.source?.message !== id(event.value.messageId));
        break;

      case "toolProposal":
        this.#call(event.value.callId).proposal = event.value;
        break;
      case "approvalRequest":
        this.#ask(event.value);
        break;
      case "toolDecision":
        this.#decide(event.value);
        break;
      case "toolStart":
        // A call that is safe to repeat starts again after a crash.
        Object.assign(this.#reopen(event.value.callId), { started: true, delegated: false });
        break;
      case "toolOutput":
        this.#call(event.value.callId).text += event.value.text;
        break;
      case "toolResult": {
        const item = this.#call(event.value.callId);
        item.delegated = false; // if it seemed so, its proposal is on an older page
        item.result = event.value;
        this.#finish(item, event.value.text, event.value.failed || !!event.value.exitCode);
        break;
      }

      case "plan": {
        const item = this.#add("plan", "");
        item.plan = event.value;
        this.#setPlan(item);
        break;
      }
      case "compaction":
        this.#add("summary", event.value.summary);
        break;
      case "compactionUndo":
        this.#add("note", "The summary was undone.");
        break;
      case "blanking":
        this.#add("note", "Old tool output was cleared to make room. The model can read it again.");
        break;
      case "exclusion":
        this.#add("note", `Left out for the model: ${event.value.reason}`).warning = true;
        break;
      case "log":
        this.#add("note", event.value.text).warning = event.value.level === LogLevel.WARNING;
        break;
    }
  }

  #add(kind: Kind, text: string): Item {
    const item = { kind, text, key: ++keys, cursor: this.cursor, runId: this.#runId, version: 0 };
    this.items.push(item);
    return item;
  }

  #streamingFrom(from: Pick<TextPiece, "messageId" | "attempt">): Item[] {
    return this.#streaming.filter(({ source }) => source?.message === id(from.messageId) && source.attempt === from.attempt);
  }

  /** Continues the latest part of the piece's attempt. What else arrives meanwhile does not split an answer. */
  #addPiece(kind: Kind, piece: TextPiece): void {
    let latest = this.#streamingFrom(piece).at(-1);
    if (latest?.kind !== kind) {
      latest = this.#add(kind, "");
      latest.source = { message: id(piece.messageId), attempt: piece.attempt };
      this.#streaming.push(latest);
    }
    latest.text += piece.text;
    latest.version++;
  }

  /** Returns the item of a call that is about to change. Any of its events can be the first, as a page may begin anywhere. */
  #call(call: { ulid: string } | undefined): Item {
    const item = this.#calls.get(id(call)) ?? this.#add("call", "");
    item.callId = id(call);
    item.version++;
    this.#calls.set(id(call), item);
    return item;
  }

  #reopen(call: { ulid: string } | undefined): Item {
    return Object.assign(this.#call(call), { text: "", result: undefined, failed: undefined });
  }

  #ask(question: ToolApprovalRequest): void {
    if (this.questions.some((each) => id(each.approvalId) === id(question.approvalId))) return;
    this.questions.push(question);
    const item = this.#reopen(question.proposal?.callId); // a sub-task's question can be withdrawn and then put again
    if (!item.proposal) {
      item.proposal = question.proposal;
      item.delegated = true;
    }
  }

  #decide(decision: ToolDecision): void {
    this.questions = this.questions.filter((each) => id(each.approvalId) !== id(decision.approvalId));
    const item = this.#calls.get(id(decision.callId));
    if (!item) return;
    item.decision = decision;
    item.version++;
    if (item.delegated) this.#finish(item, decision.reason, !decision.allowed);
  }

  #finish(item: Item, text: string, failed: boolean): void {
    this.questions = this.questions.filter((each) => id(each.proposal?.callId) !== item.callId);
    item.text = text;
    item.failed = failed;
    item.version++;
  }

  #setSubtask(task: Subtask): void {
    const item =
      id(task.parentId) === this.#runId
        ? this.#call(task.runId)
        : [...this.#delegating].find(({ subtasks = [] }) => indexIn(subtasks, task.parentId) >= 0);
    if (!item) return; // its parent is on an older page
    place((item.subtasks ??= []), task);
    item.version++;
    this.#delegating.add(item);
  }

  /** The end of a run aborts the sub-tasks that are left, and no event says so. */
  #endSubtasks(): void {
    for (const item of this.#delegating) {
      for (const branch of item.subtasks ?? []) {
        if (!ended(branch.task.state)) branch.task = { ...branch.task, state: RunState.ABORTED };
      }
      item.version++;
    }
    this.#delegating.clear();
  }

  #setRun(run: Run): void {
    const same = (other: Run) => id(other.id) === id(run.id);
    if (run.state === RunState.QUEUED) {
      if (!this.queued.some(same)) this.queued.push(run);
      return;
    }
    this.queued = this.queued.filter((each) => !same(each));
    const endedInQueue = ended(run.state) && this.active && !same(this.active);
    if (run.state === RunState.MERGED || endedInQueue) return;

    this.active = ended(run.state) ? undefined : run;
    if (!this.active) {
      this.last = run;
      this.#endSubtasks();
    }
    if (run.state !== RunState.WAITING_APPROVAL) this.#withdrawQuestions();
    const text = outcomeOf(run);
    if (text) this.#add("outcome", text).outcome = run;
  }

  /** Drops the questions that the run no longer waits on, though nobody answered them. */
  #withdrawQuestions(): void {
    for (const question of this.questions.splice(0)) {
      const item = this.#calls.get(id(question.proposal?.callId));
      if (item?.delegated) this.#finish(item, "The question was withdrawn.", true);
    }
  }

  #setPlan(plan: Item | undefined): void {
    if (this.plan) this.plan.superseded = true;
    this.plan = plan;
    if (plan) plan.superseded = false;
  }

  /** Works out again which items count. Going to a point that an earlier rewind left behind brings items back. */
  #rewind(to: bigint): void {
    this.#rewinds.push({ at: this.cursor, to });
    let end = this.cursor;
    const inForce = this.#rewinds.toReversed().filter((rewind) => {
      if (rewind.at > end) return false;
      end = rewind.to;
      return true;
    });
    for (const item of this.items) {
      item.rewound = inForce.some((rewind) => rewind.to < item.cursor && item.cursor < rewind.at);
    }
    this.#setPlan(this.items.findLast((item) => item.kind === "plan" && !item.rewound));
    this.usage = undefined;
  }
}

/** Returns what a reader should be told of a run's new state, if anything. */
function outcomeOf(run: Run): string {
  if (run.state === RunState.ABORTED) return run.startTime ? "Interrupted." : "";
  if (run.state === RunState.DONE && run.goal?.met) return `${passed(run.goal)} ${run.message}`.trim();
  return run.state === RunState.PARKED || ended(run.state) ? run.message : "";
}

function passed({ rounds, changedTestFiles }: Goal): string {
  const changed = changedTestFiles.length ? ` Tests changed on the way: ${changedTestFiles.join(", ")}.` : "";
  return `The check passed in round ${rounds}.${changed}`;
}
