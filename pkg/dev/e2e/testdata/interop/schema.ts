// Checks ACP traffic against the schema that the official SDK ships.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";

type Message = { id?: string | number; method?: string; params?: unknown; result?: unknown };
type Schema = { $defs: Record<string, { "x-method"?: string }> };
export type Side = "agent" | "editor";

const file = new URL("node_modules/@agentclientprotocol/sdk/schema/v1/schema.json", import.meta.url);
const schema: Schema = JSON.parse(readFileSync(file, "utf8"));
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(schema, "acp");

// The schema's root lets an extension's message be anything, so each payload is also held to its own method's definition.
function definition(method: string, answer: boolean): string {
  const found = Object.entries(schema.$defs).find(([name, d]) => d["x-method"] === method && name.endsWith("Response") === answer);
  assert(found, `the schema has no method ${method}`);
  return `acp#/$defs/${found[0]}`;
}

// validate throws unless each line of one connection fits the schema.
export function validate(lines: [Side, string][]): void {
  const methods = new Map<string, string>();
  for (const [from, line] of lines) {
    const m: Message = JSON.parse(line);
    assert(ajv.validate("acp", m), `${line}\n${ajv.errorsText()}`);
    if (m.method) {
      methods.set(`${from} ${m.id}`, m.method);
      assert(ajv.validate(definition(m.method, false), m.params), `${line}\n${ajv.errorsText()}`);
    } else if ("result" in m) {
      const method = methods.get(`${from === "agent" ? "editor" : "agent"} ${m.id}`);
      assert(method, `nothing asked for ${line}`);
      assert(ajv.validate(definition(method, true), m.result), `${line}\n${ajv.errorsText()}`);
    }
  }
}
