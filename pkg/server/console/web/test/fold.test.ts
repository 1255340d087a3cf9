import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fromJson, type JsonValue } from "@bufbuild/protobuf";
import { callState, Conversation, counts, toolOf, type Item } from "../src/fold.ts";
import { RunStreamEventSchema } from "../src/gen/palyra/v1/common_pb.js";
import { GetTranscriptResponseSchema } from "../src/gen/palyra/v1/session_pb.js";
import { nameOf, statusOf } from "../src/subtasks.ts";

// The README beside the table says what its fields mean.
interface Case {
  name: string;
  page?: JsonValue;
  older?: JsonValue;
  events?: JsonValue[];
  want: object;
}

const table = new URL("../../../../ui/fold/testdata/cases.json", import.meta.url);
const cases = JSON.parse(readFileSync(table, "utf8")) as Case[];
assert.ok(cases.length > 0);

/** In the table, a field that is absent is empty, false or zero. */
function sparse(value: object): unknown {
  const absent = (field: unknown) => !field || (Array.isArray(field) && !field.length);
  return JSON.parse(JSON.stringify(value, (_, field: unknown) => (absent(field) ? undefined : field)));
}

function itemOf(item: Item) {
  const call = item.kind === "call" && { tool: toolOf(item), title: item.proposal?.title, state: callState(item) };
  return {
    kind: item.kind,
    text: item.plan?.items[0]?.text ?? item.text,
    warning: item.warning,
    delegated: item.delegated,
    subtasks: item.subtasks?.map(({ task, depth }) => `${"  ".repeat(depth)}${nameOf(task)}: ${statusOf(task)}`),
    ...call,
  };
}

function stateOf(talk: Conversation) {
  return {
    items: talk.items.filter(counts).map(itemOf),
    active: talk.active?.id?.ulid,
    queued: talk.queued.map((run) => run.id?.ulid),
    questions: talk.questions.map((question) => question.approvalId?.ulid),
    question: talk.question?.approvalId?.ulid,
    contextTokens: Number(talk.usage?.contextTokens ?? 0),
  };
}

for (const { name, page, older, events = [], want } of cases) {
  void test(name, () => {
    for (let lost = 0; lost <= events.length; lost++) {
      const talk = page ? Conversation.of(fromJson(GetTranscriptResponseSchema, page)) : new Conversation();
      if (older) talk.prepend(fromJson(GetTranscriptResponseSchema, older));
      for (const event of [...events.slice(0, lost), ...events]) talk.apply(fromJson(RunStreamEventSchema, event));
      assert.deepEqual(sparse(stateOf(talk)), sparse(want), `reconnecting after ${lost} events`);
    }
  });
}
