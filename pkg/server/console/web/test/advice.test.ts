import assert from "node:assert/strict";
import { test } from "node:test";
import { needsContinuing, reworded } from "../src/advice.ts";
import { gist } from "../src/format.ts";
import { RunState } from "../src/gen/palyra/v1/common_pb.js";

void test("a command is left out where the console has a control for it", () => {
  for (const [message, want] of [
    ["waiting for an answer; give it with `palyra approvals answer 01A WORDS`", "Waiting for an answer"],
    ["it was restored from a backup; go on with `palyra cron resume 01A`", "It was restored from a backup; resume it"],
    [
      "it failed; mend it, then run `palyra cron resume 01A`. The last time: x",
      "It failed; mend it, then resume it. The last time: x",
    ],
    [
      "it is old; go on with `palyra sessions resume 01A`, or stop it with `palyra sessions abort 01A`",
      "It is old; resume it, or stop it",
    ],
    ["config.toml is bad; `palyra daemon logs` has more", "config.toml is bad; `palyra daemon logs` has more"],
    [
      "The key is gone; with it set, run `palyra sessions resume 01A`",
      "The key is gone; with it set, run `palyra sessions resume 01A`",
    ],
  ] as const) {
    assert.equal(reworded(message), want);
  }
});

void test("only a run that stopped short is offered to be continued", () => {
  const message = "the check still fails (--max-rounds); go on with: palyra agent run --session-id 01A --until 'a\nb' continue";
  assert.equal(reworded(message), "The check still fails");
  assert.ok(needsContinuing({ state: RunState.FAILED, message }));
  assert.ok(!needsContinuing({ state: RunState.DONE, message }));
  assert.ok(!needsContinuing({ state: RunState.FAILED, message: "HTTP 400: add credit to continue" }));
});

void test("a gist drops the marks of headings and of bold, and no others", () => {
  assert.equal(
    gist("## Plan\n\nUse **one** of 2**8 or 3**2, in src/**/a/**/b #4"),
    "Plan\nUse one of 2**8 or 3**2, in src/**/a/**/b #4",
  );
});
