// Follows one session: the end of its transcript, and then its events from that cursor on.
import { Code } from "@connectrpc/connect";
import { signal } from "@preact/signals";
import { hasCode, isLost, messageOf, sessions } from "../api.ts";
import { Conversation } from "../fold.ts";
import type { RunStreamEvent } from "../gen/palyra/v1/common_pb.js";
import type { Session } from "../gen/palyra/v1/session_pb.js";
import { refresh } from "../overview.ts";
import { rest, visible } from "../presence.ts";

const pageSize = 80;
const retryMs = 1000;
const stepMs = 250;
/** A connection can die with no sign of it, so each watch is begun again after this long. The cursor makes that free. */
const renewMs = 30_000;

export class Feed {
  readonly id: string;
  talk = new Conversation();
  /** The session as it was when its transcript was read. Absent until then. */
  readonly session = signal<Session | undefined>(undefined);
  /** For drawing. The conversation changes in place, so it comes in a new wrapper each time, at most once a frame. */
  readonly now = signal({ talk: this.talk });
  /** Grows when more than the text may have changed: files, jobs, or the session's record. */
  readonly steps = signal(0);
  readonly error = signal("");
  /** The page token for what comes before the first item, or "". */
  older = "";

  #loaded = false;
  #frame = 0;
  #timer = 0;

  constructor(id: string) {
    this.id = id;
  }

  /** Follows the session while the page is shown, until `left` is aborted. */
  async follow(left: AbortSignal): Promise<void> {
    while (!left.aborted) {
      const began = Date.now();
      if (visible.value) {
        try {
          await this.#connect(left);
        } catch (error) {
          if (!isLost(error) || (!this.#loaded && !hasCode(error, Code.Canceled))) this.error.value = messageOf(error);
          if (hasCode(error, Code.NotFound, Code.InvalidArgument)) return;
          if (Date.now() - began < retryMs) await rest(retryMs);
        }
      } else {
        await rest(renewMs);
      }
    }
  }

  async #connect(left: AbortSignal): Promise<void> {
    const attempt = new AbortController();
    const end = () => attempt.abort();
    const ends = { signal: attempt.signal };
    left.addEventListener("abort", end, ends);
    addEventListener("online", end, ends);
    document.addEventListener("visibilitychange", end, ends);
    try {
      if (!this.#loaded) await this.#load(attempt.signal);
      const onHeader = () => (this.error.value = "");
      const request = { session: this.id, cursor: this.talk.cursor };
      for await (const event of sessions.watchSession(request, { ...ends, timeoutMs: renewMs, onHeader })) {
        // A rewind can bring back what the transcript left out.
        if (event.event.case === "rewind") {
          this.#loaded = false;
          return;
        }
        this.#take(event);
      }
    } finally {
      end();
    }
  }

  async #load(signal: AbortSignal): Promise<void> {
    const page = await sessions.getTranscript({ session: this.id, pageSize }, { signal });
    this.talk = Conversation.of(page);
    this.older = page.nextPageToken;
    this.#loaded = true;
    this.error.value = "";
    this.#publish();
    if (this.session.value) this.steps.value++;
    this.session.value = page.session;
  }

  async loadOlder(): Promise<void> {
    const talk = this.talk;
    const page = await sessions.getTranscript({ session: this.id, pageSize: 4 * pageSize, pageToken: this.older });
    if (talk !== this.talk) return;
    talk.prepend(page);
    this.older = page.nextPageToken;
    this.#publish();
  }

  #publish(): void {
    this.now.value = { talk: this.talk };
  }

  #take(event: RunStreamEvent): void {
    this.talk.apply(event);
    if (["status", "toolResult", "usage"].includes(event.event.case ?? "")) this.#step();
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      this.#publish();
    });
  }

  /** Each step costs a few calls, so a burst of them counts as one. */
  #step(): void {
    if (this.#timer) return;
    this.#timer = window.setTimeout(() => {
      this.#timer = 0;
      this.steps.value++;
      refresh();
    }, stepMs);
  }
}
