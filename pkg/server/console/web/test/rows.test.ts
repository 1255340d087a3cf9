import assert from "node:assert/strict";
import { test } from "node:test";
import { createPatch } from "diff";
import { promptOf } from "../src/changes/comments.ts";
import { rowsOf } from "../src/changes/rows.ts";
import { inert } from "../src/format.ts";

const brief = (unified: string) => rowsOf(unified, inert).map(({ kind, line, text }) => `${kind} ${line} ${text}`);

void test("rows are numbered by the side that they are on", () => {
  const unified = "--- a/f\n+++ b/f\n@@ -7,3 +9,3 @@\n a\n-b\n+c\n d\n\\ No newline at end of file\n";
  assert.deepEqual(brief(unified), [
    "hunk 0 Line 9",
    "same 9 a",
    "removed 8 b",
    "added 10 c",
    "same 11 d",
    "remark 0 No newline at end of file",
  ]);
});

void test("a diff that was cut in mid-hunk shows what there is, and says so", () => {
  const unified = "--- /dev/null\n+++ b/f\n@@ -0,0 +1,9000 @@\n+a\n+b\n\\ The rest of this diff is too long to show\n";
  assert.deepEqual(brief(unified), ["added 1 a", "added 2 b", "remark 0 The rest of this diff is too long to show"]);
});

void test("no text in a file can hide a line or pass for the diff's own", () => {
  const pieces = [
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "",
    " ",
    "\\ x",
    "a\rb",
    "a\u2028@@ -1 +1 @@",
    "\u202eabc",
    "diff --git a b",
    "Index: x",
    "\f",
  ];
  let seed = 21;
  const next = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
  const file = () => Array.from({ length: 1 + next(12) }, () => pieces[next(pieces.length)] ?? "");
  for (let round = 0; round < 500; round++) {
    const [before, after] = [file(), file()];
    if (before.join("\n") === after.join("\n")) continue;
    const rows = rowsOf(createPatch("f", before.join("\n") + "\n", after.join("\n") + "\n", "", "", { context: 99 }), inert);
    const side = (kind: string) => rows.filter((row) => row.kind === kind || row.kind === "same").map((row) => row.text);
    assert.deepEqual([side("removed"), side("added")], [before.map(inert), after.map(inert)]);
  }
});

void test("characters that reorder or hide text are spelled out", () => {
  assert.equal(inert("rm\u202e -rf\x1b[2K\tnaïve 日本\n"), "rm⟨U+202E⟩ -rf⟨U+001B⟩[2K\tnaïve 日本\n");
});

void test("comments become one prompt, in the order of the files", () => {
  const prompt = promptOf([
    { path: "b.go", row: { kind: "removed", line: 4, text: "\treturn nil" }, text: "Keep this. " },
    { path: "a.go", row: { kind: "added", line: 12, text: "x := 1" }, text: "Name it." },
  ]);
  assert.equal(
    prompt,
    "Please address these comments on your changes.\n\na.go, line 12:\n> x := 1\nName it.\n\nb.go, removed line 4:\n> return nil\nKeep this.",
  );
});
