// The official MCP client against both transports. Usage: node client.ts PALYRA URL TOKEN, with the tests' scripted model in ask mode.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

type Outcome = { text: string; state: string; session_id: string; run_id: string; approval?: { id: string } };

const [command, url, token] = process.argv.slice(2);
const newest = "2026-07-28";

async function exercise(name: string, revision: string, transport: Transport): Promise<void> {
  const options = revision === newest ? { versionNegotiation: { mode: { pin: revision } } } : { supportedProtocolVersions: [revision] };
  const client = new Client({ name: "interop", version: "1" }, options);
  await client.connect(transport);

  // Having listed the tools, the client holds each result to its output schema.
  const { tools } = await client.listTools();
  assert.equal(tools.length, 10);
  assert(tools.every((t) => t.outputSchema && t.annotations?.readOnlyHint !== undefined));
  assert.deepEqual(tools.find((t) => t.name === "session_prompt")?.inputSchema.required, ["prompt"]);
  const call = async <T>(tool: string, args: Record<string, string>): Promise<T> => {
    const result = await client.callTool({ name: tool, arguments: args });
    assert(!result.isError, JSON.stringify(result));
    return result.structuredContent as T;
  };

  const { text, session_id: session } = await call<Outcome>("session_prompt", { prompt: "hi" });
  assert.equal(text, "Hello.");
  assert.match((await call<{ text: string }>("session_export", { session })).text, /Hello\./);
  assert.equal((await call<{ messages: object[] }>("session_transcript_read", { session })).messages.length, 2);

  const { approval, run_id } = await call<Outcome>("session_prompt", { prompt: "write a.txt", session });
  assert(approval);
  assert((await client.callTool({ name: "approval_decide", arguments: { approval_id: approval.id, decision: "allow" } })).isError);
  await call("approval_decide", { approval_id: approval.id, decision: "deny" });
  assert.equal((await call<Outcome>("run_wait", { run_id })).state, "done");

  const cancel = new AbortController();
  let held = "";
  const onprogress = ({ message = "" }: { message?: string }): void => {
    held = message.split(" ")[1];
    cancel.abort();
  };
  await assert.rejects(client.callTool({ name: "session_prompt", arguments: { prompt: "hold" } }, { signal: cancel.signal, onprogress }));
  assert.equal((await call<Outcome>("run_wait", { run_id: held })).state, "aborted");

  console.log(name, client.getNegotiatedProtocolVersion());
  await client.close();
}

const stdio = (): Transport => new StdioClientTransport({ command, args: ["mcp", "serve"], env: process.env as Record<string, string> });
const http = (): Transport => new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } });

await exercise("stdio", "2024-11-05", stdio());
await exercise("stdio", newest, stdio());
await exercise("http", "2025-03-26", http());
await exercise("http", newest, http());
