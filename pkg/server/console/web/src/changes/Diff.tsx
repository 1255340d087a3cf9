// One file's diff. All its rows are in the page, so that the browser can search them, but in
// chunks, each of which is laid out and coloured only as it comes near the screen.
import { Fragment, type JSX, type TargetedKeyboardEvent } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { baseName, inert } from "../format.ts";
import type { Token } from "../ui/highlight.ts";
import { chunksOf, type Chunk, type KeyedRow } from "./chunks.ts";
import { CommentBox } from "./CommentBox.tsx";
import { keyOf, rowOf, spotOf, type Spot } from "./comments.ts";
import type { Review } from "./review.ts";
import { rowsOf } from "./rows.ts";

const rowPixels = 21;
const signs = { added: "+", removed: "−", same: "", hunk: "", remark: "" };

/** Colours the old and the new side apart, as each is a program of its own. */
async function colour(rows: KeyedRow[], path: string): Promise<Map<number, Token[]>> {
  const { highlightLines } = await import("../ui/highlight.ts");
  const language = baseName(path).split(".").at(-1)?.toLowerCase() ?? "";
  const tokens = new Map<number, Token[]>();
  for (const kind of rows.some((row) => row.kind === "removed") ? ["removed", "added"] : ["added"]) {
    const side = rows.filter((row) => row.kind === kind || row.kind === "same");
    const texts = side.map((row) => row.text);
    const lines = highlightLines(texts, language);
    side.forEach((row, at) => {
      const line = lines?.[at];
      // Colour must never change what a line says.
      if (line?.map((token) => token.text).join("") === row.text) tokens.set(row.key, line);
    });
  }
  return tokens;
}

interface ChunkProps {
  path: string;
  rows: KeyedRow[];
  /** The row that Tab stops at. */
  entry: KeyedRow | undefined;
  review: Review | undefined;
  /** The file's comments, each with the row that it is on. */
  placed: { spot: Spot; row: KeyedRow | undefined }[];
  onChoose: (row: KeyedRow) => void;
}

function Rows({ path, rows, entry, review, placed, onChoose }: ChunkProps): JSX.Element {
  const root = useRef<HTMLDivElement>(null);
  const [tokens, setTokens] = useState<Map<number, Token[]>>();
  useEffect(() => {
    const nearing = new IntersectionObserver((entries) => {
      if (!entries.some((each) => each.isIntersecting)) return;
      nearing.disconnect();
      colour(rows, path).then(setTokens, () => undefined); // plain code is still readable
    });
    if (root.current) nearing.observe(root.current);
    return () => nearing.disconnect();
  }, [rows, path]);

  const here = placed.filter(({ row }) => row && rows.includes(row));
  const draw = (row: KeyedRow) => (
    <Fragment key={row.key}>
      <div class={`line ${row.kind}`}>
        {review && row.line ? (
          <button
            class="number"
            tabIndex={row === entry ? 0 : -1}
            aria-label={`Comment on ${row.kind === "removed" ? "removed " : ""}line ${row.line}`}
            onClick={() => onChoose(row)}
          >
            {row.line}
          </button>
        ) : (
          <span class="number">{row.line || ""}</span>
        )}
        <span class="sign">{signs[row.kind]}</span>
        <code>{tokens?.get(row.key)?.map((token) => <span class={token.style}>{token.text}</span>) ?? row.text}</code>
      </div>
      {review &&
        here
          .filter((each) => each.row === row)
          .map(({ spot }) => <CommentBox key={keyOf(spot)} review={review} spot={spot} line={row.line} />)}
    </Fragment>
  );
  const drawn = useMemo(() => rows.map(draw), [rows, tokens, here.map(({ spot }) => keyOf(spot)).join()]);
  return (
    <div class="chunk" ref={root} style={{ containIntrinsicBlockSize: `auto ${rows.length * rowPixels}px` }}>
      {drawn}
    </div>
  );
}

/** The arrow keys go from line to line, so that Tab can pass a whole file. */
function moveFocus(event: TargetedKeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !(event.target instanceof HTMLButtonElement)) return;
  const numbers = [...event.currentTarget.querySelectorAll<HTMLElement>("button.number")];
  numbers[numbers.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}

/** With a review, a line's number is a button that adds to that. */
export function Diff({ path, unified, review }: { path: string; unified: string; review?: Review }): JSX.Element {
  const drawn = useRef<Chunk[]>([]);
  const chunks = useMemo(() => (drawn.current = chunksOf(rowsOf(unified, inert), drawn.current)), [unified]);
  const spots = review?.spots.value;
  return useMemo(() => {
    const rows = chunks.flatMap((chunk) => chunk.rows);
    const place = (all: Spot[] = []) =>
      all.filter((spot) => spot.path === path).map((spot) => ({ spot, row: rowOf(spot, rows) }));
    const onChoose = (row: KeyedRow) => {
      if (review)
        review.editing.value = place(review.spots.value).find((each) => each.row === row)?.spot ?? spotOf(path, rows, row);
    };
    const shared = { path, review, onChoose, placed: place(spots), entry: rows.find((row) => row.line) };
    return (
      <div class="diff" onKeyDown={moveFocus}>
        {chunks.map((chunk) => (
          <Rows key={chunk.key} rows={chunk.rows} {...shared} />
        ))}
      </div>
    );
  }, [path, chunks, review, spots]);
}
