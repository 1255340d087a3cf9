// Comments on lines. The agent may go on editing, so each finds its line again in the diff as that now is.
import { isSameLine, type Row } from "./rows.ts";

/** Where a comment was begun. */
export interface Spot {
  path: string;
  row: Row;
  /** The lines above and below, which tell it from others with the same text. */
  around?: string[];
}

export interface Comment extends Spot {
  text: string;
}

function aroundOf(rows: Row[], at: number): string[] {
  return [rows[at - 1], rows[at + 1]].map((row) => (row?.line ? row.text : ""));
}

export function spotOf(path: string, rows: Row[], row: Row): Spot {
  return { path, row: { kind: row.kind, text: row.text, line: row.line }, around: aroundOf(rows, rows.indexOf(row)) };
}

/** Tells a comment from every other. */
export function keyOf({ path, row, around }: Spot): string {
  return JSON.stringify([path, row.kind, row.line, row.text, around]);
}

/** Returns the row that a spot has become. That has its text, and a neighbour or its number too. */
export function rowOf<R extends Row>({ row: was, around }: Spot, rows: R[]): R | undefined {
  const alike = rows.flatMap((row, at) => {
    if (!isSameLine(row, was)) return [];
    const neighbours = aroundOf(rows, at).filter((text, side) => text === around?.[side]).length;
    return [{ row, neighbours, distance: Math.abs(row.line - was.line) }];
  });
  const [best] = alike.sort((a, b) => b.neighbours - a.neighbours || a.distance - b.distance);
  return best && (best.neighbours || !best.distance) ? best.row : undefined;
}

export function placeOf({ path, row }: Spot): string {
  return `${path}, ${row.kind === "removed" ? "removed " : ""}line ${row.line}`;
}

/** Returns all comments as one prompt. Each quotes its line, so it still makes sense if the file has moved on. */
export function promptOf(comments: Comment[]): string {
  const ordered = comments.toSorted((a, b) => a.path.localeCompare(b.path) || a.row.line - b.row.line);
  const parts = ordered.map((comment) => `${placeOf(comment)}:\n> ${comment.row.text.trim()}\n${comment.text.trim()}`);
  return ["Please address these comments on your changes.", ...parts].join("\n\n");
}
