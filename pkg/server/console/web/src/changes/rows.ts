// A unified diff as rows to draw.
import { parsePatch } from "diff";

export interface Row {
  kind: "hunk" | "same" | "added" | "removed" | "remark";
  text: string;
  /** The line's number in the new file, or in the old one if it was removed. */
  line: number;
}

/**
 * The daemon cuts a very long diff in mid-hunk, and the parser refuses a hunk that is
 * shorter than its heading says. So each heading is made to say what really follows it.
 */
function recounted(unified: string): string {
  const hunks = unified.split(/^(?=@@ -\d)/m).filter((part) => part.startsWith("@@"));
  const recount = (hunk: string) => {
    const lines = hunk.split("\n").slice(1);
    const size = (sign: string) => lines.filter((line) => line[0] === " " || line[0] === sign).length;
    return hunk.replace(/^@@ -(\d+)\S* \+(\d+)\S*/, `@@ -$1,${size("-")} +$2,${size("+")}`);
  };
  return hunks.map(recount).join("");
}

/** Keeps the characters that JavaScript's patterns take for line ends from splitting a row. */
const oddBreaks = /[\r\u2028\u2029]/g;

export function rowsOf(unified: string, spell: (text: string) => string): Row[] {
  const rows: Row[] = [];
  for (const hunk of parsePatch(recounted(unified.replace(oddBreaks, spell))).flatMap((patch) => patch.hunks)) {
    let [before, after] = [hunk.oldStart, hunk.newStart];
    if (rows.length || after > 1) rows.push({ kind: "hunk", text: `Line ${after}`, line: 0 });
    for (const line of hunk.lines) {
      const text = spell(line.slice(1));
      if (line.startsWith("+")) {
        rows.push({ kind: "added", text, line: after++ });
      } else if (line.startsWith("-")) {
        rows.push({ kind: "removed", text, line: before++ });
      } else if (line.startsWith("\\")) {
        rows.push({ kind: "remark", text: text.trim(), line: 0 });
      } else {
        rows.push({ kind: "same", text, line: after++ });
        before++;
      }
    }
  }
  return rows;
}

/** Reports whether two rows could be one line, at different times or in different diffs. */
export function isSameLine(a: Row, b: Row): boolean {
  const side = ({ kind }: Row) => (kind === "added" ? "same" : kind);
  return a.text === b.text && side(a) === side(b);
}
