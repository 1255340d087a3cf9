// A diff's rows in chunks. When the diff changes, a row that is still there keeps its key and its chunk. So it keeps its
// element too, and with that its colours, the focus, a selection, and the browser's hold on the reader's place.
import { diffArrays } from "diff";
import { isSameLine, type Row } from "./rows.ts";

export interface KeyedRow extends Row {
  key: number;
}

export interface Chunk {
  key: number;
  rows: KeyedRow[];
}

const chunkRows = 50;
/** A diff that has changed in more rows than this is drawn afresh, as comparing them would stall the page. */
const mostEdits = 1000;

let keys = 0;

/** Returns, for each row, its key and its chunk's if it was there before. */
function survivors(before: Chunk[], rows: Row[]): ({ key: number; chunk: number } | undefined)[] {
  const old = before.flatMap((chunk) => chunk.rows.map((row) => ({ ...row, chunk: chunk.key })));
  if (!old.length) return [];
  let at = 0;
  const parts = diffArrays<Row>(old, rows, { comparator: isSameLine, maxEditLength: mostEdits }) ?? [];
  return parts.flatMap(({ added, removed, count }) => {
    if (added) return Array<undefined>(count).fill(undefined);
    at += count;
    return removed ? [] : old.slice(at - count, at);
  });
}

export function chunksOf(rows: Row[], before: Chunk[]): Chunk[] {
  const kept = survivors(before, rows);
  const ends = new Map(kept.map((was, at) => [was?.chunk, at]));
  const chunks: Chunk[] = [];
  rows.forEach((row, at) => {
    const was = kept[at];
    let chunk = chunks.at(-1);
    const full = chunk && chunk.rows.length >= chunkRows && (ends.get(chunk.key) ?? 0) < at;
    if (!chunk || (was ? was.chunk !== chunk.key : full)) chunks.push((chunk = { key: was?.chunk ?? ++keys, rows: [] }));
    chunk.rows.push({ ...row, key: was?.key ?? ++keys });
  });
  return chunks;
}
