// An editor made of the official ACP SDK. Usage: node editor.ts PALYRA, in an empty workspace, with the tests' scripted model.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { PassThrough, Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { type Side, validate } from "./schema.ts";

const { initialize, session } = acp.methods.agent;
const place = { cwd: process.cwd(), mcpServers: [] };
const kinds = new Set<string>();
let updates: acp.SessionUpdate[] = [];
let onText = (): void => {};
let choice: acp.PermissionOptionKind = "reject_once";
let questions = 0;
let checked = 0;

// connect runs work against a fresh bridge, and then validates all that both sides sent.
async function connect(work: (agent: acp.ClientContext) => Promise<void>): Promise<void> {
  const bridge = spawn(process.argv[2], ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const [toBridge, fromBridge] = [new PassThrough(), new PassThrough()];
  const lines: [Side, string][] = [];
  toBridge.pipe(bridge.stdin);
  bridge.stdout.pipe(fromBridge);
  createInterface(toBridge).on("line", (line) => lines.push(["editor", line]));
  createInterface(bridge.stdout).on("line", (line) => lines.push(["agent", line]));
  const exited = once(bridge, "exit");
  await acp
    .client({ name: "interop" })
    .onNotification(acp.methods.client.session.update, ({ params: { update } }) => {
      updates.push(update);
      kinds.add(update.sessionUpdate);
      if (update.sessionUpdate === "agent_message_chunk") onText();
    })
    .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
      questions++;
      const option = params.options.find((o) => o.kind === choice);
      assert(option, `there is no ${choice}`);
      return { outcome: { outcome: "selected", optionId: option.optionId } };
    })
    .connectWith(acp.ndJsonStream(Writable.toWeb(toBridge), Readable.toWeb(fromBridge) as ReadableStream<Uint8Array>), async (agent) => {
      const hello = await agent.request(initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
      assert.equal(hello.protocolVersion, 1);
      await work(agent);
    });
  bridge.stdin.end();
  assert.deepEqual(await exited, [0, null]);
  validate(lines);
  checked += lines.length;
}

function said(kind: "agent_message_chunk" | "user_message_chunk"): string {
  return updates.map((u) => (u.sessionUpdate === kind && u.content.type === "text" ? u.content.text : "")).join("");
}

let sessionId = "";
await connect(async (agent) => {
  ({ sessionId } = await agent.request(session.new, place));
  const turn = async (text: string): Promise<acp.StopReason> => {
    updates = [];
    return (await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text }] })).stopReason;
  };
  assert.equal(await turn("hi"), "end_turn");
  assert.equal(said("agent_message_chunk"), "Hello.");
  await turn('call plan {"items":[{"text":"Look","status":"in_progress"}]}');
  await turn('call shell {"command":"echo live"}');
  await assert.rejects(turn("fail"), /the model is broken/);

  await agent.request(session.setConfigOption, { sessionId, configId: "mode", value: "deny" });
  await agent.request(session.setMode, { sessionId, modeId: "ask" });
  questions = 0;
  await turn("write refused.txt");
  await turn('call delegate {"prompt":"write delegated.txt"}');
  choice = "allow_once";
  await turn("write allowed.txt");
  assert.deepEqual([questions, ...["refused.txt", "delegated.txt", "allowed.txt"].map(existsSync)], [3, false, false, true]);

  onText = () => void agent.notify(session.cancel, { sessionId });
  assert.equal(await turn("hold"), "cancelled");
  onText = () => {};
  await turn("/usage");
  assert.match(said("agent_message_chunk"), /In all/);
  await agent.request(session.close, { sessionId });
});

await connect(async (agent) => {
  assert.deepEqual((await agent.request(session.list, {})).sessions.map((s) => s.sessionId), [sessionId]);
  updates = [];
  await agent.request(session.load, { sessionId, ...place });
  assert.match(said("user_message_chunk"), /^hi.*write allowed.txthold$/);
  assert.match(said("agent_message_chunk"), /^Hello\./);
  await agent.request(session.resume, { sessionId, ...place });
});

for (const kind of ["agent_thought_chunk", "tool_call", "tool_call_update", "plan", "usage_update", "available_commands_update", "config_option_update"]) {
  assert(kinds.has(kind), `there was no ${kind}`);
}
assert.throws(() => validate([["agent", '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"plan"}}}']]));
console.log(`${checked} messages fit the schema`);
