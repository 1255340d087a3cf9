import assert from "node:assert/strict";
import { test } from "node:test";
import { chunksOf, type Chunk } from "../src/changes/chunks.ts";
import { rowOf, spotOf } from "../src/changes/comments.ts";
import type { Row } from "../src/changes/rows.ts";

const rowsOf = (texts: string[]) => texts.map((text, at): Row => ({ kind: "added", text, line: at + 1 }));

function follow(line: number, before: string, after: string): number | undefined {
  const rows = rowsOf(before.split(" "));
  return rowOf(spotOf("f", rows, rows[line - 1] ?? assert.fail()), rowsOf(after.split(" ")))?.line;
}

void test("a comment finds its line among others like it, or none", () => {
  assert.equal(follow(2, "a b c", "x y b c"), 3);
  assert.equal(follow(2, "a } b }", "x } a } b }"), 4);
  assert.equal(follow(4, "a } b } c", "b } c a }"), 2);
  assert.equal(follow(2, "a b c", "a B c"), undefined);
  assert.equal(follow(2, "a } b } c", "c x y } z"), undefined);
  assert.equal(follow(2, "a } b", "x y } z } w"), undefined);
});

void test("a comment that was stored without its neighbours is found", () => {
  const rows = rowsOf(["}", "a", "}"]);
  assert.equal(rowOf({ path: "f", row: { kind: "added", text: "}", line: 3 } }, rows), rows[2]);
});

void test("through any edits, chunks hold just the rows, and a row that stays keeps its key and its chunk", () => {
  let seed = 7;
  const next = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
  const places = (chunks: Chunk[]) =>
    new Map(chunks.flatMap((chunk) => chunk.rows.map((row) => [row.text, `${chunk.key} ${row.key}`] as const)));
  const texts: string[] = [];
  let chunks: Chunk[] = [];
  for (let round = 0; round < 200; round++) {
    texts.splice(next(texts.length + 1), next(90), ...Array.from({ length: next(90) }, (_, at) => `${round}.${at}`));
    const before = places(chunks);
    chunks = chunksOf(rowsOf(texts), chunks);
    const rows = chunks.flatMap((chunk) => chunk.rows);
    assert.deepEqual(
      rows.map(({ kind, text, line }) => ({ kind, text, line })),
      rowsOf(texts),
    );
    assert.equal(new Set([...chunks, ...rows].map(({ key }) => key)).size, chunks.length + rows.length);
    for (const [text, place] of places(chunks)) assert.equal(place, before.get(text) ?? place);
  }
});
