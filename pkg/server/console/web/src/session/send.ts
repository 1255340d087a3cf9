import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Signal } from "@preact/signals";
import { ulid } from "ulid";
import { gateway, isLost } from "../api.ts";
import { Channel, type Run, type RunRequestSchema } from "../gen/palyra/v1/common_pb.js";
import { stored } from "../storage.ts";

export interface Upload {
  name: string;
  data: Uint8Array;
  artifact: string;
}

type Prompt = Omit<MessageInitShape<typeof RunRequestSchema>, "$typeName" | "message"> & {
  message: { text: string; attachments?: Upload[] };
};

/** Returns the command that each prompt from this browser has to make succeed, or "". */
export function goalOf(session: string): Signal<string> {
  return stored(`until.${session}`, "");
}

/**
 * Starts a run, in a new session if `session` is "". If the answer is lost, the daemon may have taken the
 * prompt all the same. Sending that again then uses the same run id, so it cannot run twice.
 */
export async function sendPrompt(session: string, prompt: Prompt): Promise<Run | undefined> {
  const unanswered = stored(`sending.${session}`, { what: "", id: "" });
  const { text, attachments = [] } = prompt.message;
  const what = JSON.stringify([text, prompt.workspace, attachments.map((file) => file.name)]);
  const id = unanswered.value.what === what ? unanswered.value.id : ulid();
  unanswered.value = { what, id };
  try {
    const { run } = await gateway.startRun({
      until: goalOf(session).value,
      ...prompt,
      message: { text, attachments, origin: { channel: Channel.CONSOLE } },
      sessionId: session ? { ulid: session } : undefined,
      runId: { ulid: id },
      attended: true,
    });
    unanswered.value = { what: "", id: "" };
    return run;
  } catch (error) {
    if (!isLost(error)) unanswered.value = { what: "", id: "" };
    throw error;
  }
}
